#include "host_views.h"

#include <algorithm>
#include <cstring>

namespace transpile {

// Another thread may have written other parts of the host's memory meanwhile.
static void apply_changes(char* host, const std::string& before, const std::string& after) {
    constexpr size_t LINE = 64;
    for (size_t at = 0; at < before.size(); at += LINE) {
        const size_t size = std::min(LINE, before.size() - at);
        if (!memcmp(&before[at], &after[at], size)) continue;
        if (!memcmp(&before[at], host + at, size)) memcpy(host + at, &after[at], size);
        else
            for (size_t i = at; i < at + size; ++i)
                if (before[i] != after[i]) host[i] = after[i];
    }
}

bool HostViews::is_foreign(const Allocation& allocation) const {
    return allocation.base != allocation.memory.address && !(is_in_place && allocation.pinned.address);
}

bool HostViews::needs_translation() const {
    const auto& table = state().allocations;
    return state().host_allocations && std::any_of(table.begin(), table.end(), [&](auto& entry) { return is_foreign(entry.second); });
}

const Memory& HostViews::lend(Allocation& allocation, bool may_write) {
    if (!is_foreign(allocation)) return allocation.pinned.address ? allocation.pinned : allocation.memory;
    if (!allocation.memory.address) allocation.memory = device().allocate(round_up(allocation.size + 1, ALIGNMENT), false);
    if (!allocation.memory.address) throw Unsupported{device().description + " has no room for a copy of the host's memory"};
    const auto [entry, is_new] = lent.try_emplace(&allocation);
    const char* const host = reinterpret_cast<char*>(allocation.base);
    if (can_migrate(allocation)) migrate(allocation, may_write);
    else if (allocation.mirrored && (is_new || (may_write && entry->second.empty())))
        device().write(allocation.memory, 0, may_write ? entry->second.assign(host, allocation.size).data() : host, allocation.size);
    return allocation.memory;
}

// A region is taken for an array of its layout. A word changes only if it is a pointer there and its value is known.
template <class Change> void HostViews::change_pointers(const Region& region, Change change) {
    const Layout& layout = manifest.layouts[region.layout];
    const Memory& memory = lend(*region.allocation);
    std::vector<char> bytes(region.allocation->size - region.start);
    device().read(bytes.data(), memory, region.start, bytes.size());
    bool changed = false;
    for (size_t element = 0; element < bytes.size(); element += layout.size) {
        for (const Layout::Pointer& pointer : layout.pointers) {
            uintptr_t value;
            if (element + pointer.offset + sizeof value > bytes.size()) continue;
            memcpy(&value, &bytes[element + pointer.offset], sizeof value);
            const uintptr_t replaced = change(value, pointer.target);
            memcpy(&bytes[element + pointer.offset], &replaced, sizeof value);
            changed |= replaced != value;
        }
    }
    if (changed) device().write(memory, region.start, bytes.data(), bytes.size());
}

void HostViews::follow(uintptr_t pointer, long layout) {
    const auto note = [&](uintptr_t value, long target) {
        Allocation* allocation = target < 0 ? nullptr : allocation_at(value);
        if (!allocation) return;
        // A kernel may step backwards too, so the region starts at the allocation's first such element.
        const size_t start = (value - allocation->base) % manifest.layouts[target].size;
        if (seen.insert({allocation->base, start, target}).second) regions.push_back({allocation, start, target});
    };
    size_t next = regions.size();
    for (note(pointer, layout); next < regions.size(); ++next) {
        const Region region = regions[next];
        change_pointers(region, [&](uintptr_t value, long target) {
            Allocation* allocation = allocation_for_pointer(value);
            note(value, target);
            return allocation ? lend(*allocation).address + (value - allocation->base) : value;
        });
    }
}

// `follow` has translated the 64-bit integers. What is left may as well be a number that only looks like an address.
void HostViews::require_no_hidden_pointers(const KernelInfo& kernel, const std::vector<Argument>& arguments) {
    std::vector<const Memory*> found;
    const auto note = [&](const Memory* memory) {
        if (memory && !std::count(found.begin(), found.end(), memory)) found.push_back(memory);
    };
    const auto search = [&](const void* bytes, size_t size) {
        for (uintptr_t at = 0, word; at + sizeof word <= size; at += sizeof word) {
            memcpy(&word, static_cast<const char*>(bytes) + at, sizeof word);
            Allocation* target = allocation_at(word);
            if (target && is_foreign(*target))
                throw Unsupported{"`" + kernel.name + "` is given the address of managed or mapped memory as data of another type, and " +
                                  device().description + " has that memory at another address: keep it in a pointer of its own type"};
            if (target) note(&lend(*target));
        }
    };
    for (const Argument& argument : arguments) {
        if (argument.data) search(argument.data, argument.size);
        else if (argument.binding->kind == Binding::BUFFER || argument.binding->kind == Binding::VARIABLE) note(argument.memory);
    }
    for (const auto& [allocation, sent] : lent) note(&allocation->memory);
    for (size_t i = 0; i < found.size(); ++i) {
        std::vector<char> bytes(found[i]->size);
        device().read(bytes.data(), *found[i], 0, bytes.size());
        search(bytes.data(), bytes.size());
    }
}

void HostViews::take_back() {
    if (!regions.empty() && !lent.empty()) {
        std::map<uintptr_t, const Allocation*> by_address;
        for (const auto& [allocation, sent] : lent) by_address[allocation->memory.address] = allocation;
        for (const Region& region : regions)
            change_pointers(region, [&](uintptr_t value, long) {
                const auto after = by_address.upper_bound(value);
                if (after == by_address.begin()) return value;
                const auto [address, allocation] = *std::prev(after);
                return value - address <= allocation->size ? allocation->base + (value - address) : value;
            });
    }
    for (const auto& [allocation, sent] : lent) {
        if (sent.empty()) continue;
        std::string results(sent.size(), 0);
        device().read(results.data(), allocation->memory, 0, results.size());
        apply_changes(reinterpret_cast<char*>(allocation->base), sent, results);
    }
}

}  // namespace transpile
