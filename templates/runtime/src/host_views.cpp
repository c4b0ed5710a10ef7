#include "host_views.h"

#include <algorithm>
#include <cstring>

namespace transpile {

static bool is_foreign(const Allocation& allocation) { return allocation.base != allocation.memory.address; }

bool has_foreign_addresses() {
    const auto& table = state().allocations;
    return state().host_allocations && std::any_of(table.begin(), table.end(), [](auto& entry) { return is_foreign(entry.second); });
}

uintptr_t HostViews::lend(Allocation& allocation, uintptr_t pointer) {
    if (is_foreign(allocation) && std::find(lent.begin(), lent.end(), &allocation) == lent.end()) {
        if (!allocation.memory.address) allocation.memory = device().allocate(round_up(allocation.size + 1, ALIGNMENT), false);
        if (!allocation.memory.address) throw Unsupported{device().description + " has no room for a copy of the host's memory"};
        if (allocation.mirrored) device().write(allocation.memory, 0, reinterpret_cast<void*>(allocation.base), allocation.size);
        lent.push_back(&allocation);
    }
    return allocation.memory.address + (pointer - allocation.base);
}

// A region is taken for an array of its layout. A word changes only if it is a pointer there and its value is known.
template <class Change> void HostViews::change_pointers(const Region& region, Change change) {
    const Layout& layout = manifest.layouts[region.layout];
    const Memory& memory = region.allocation->memory;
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
        lend(*region.allocation, region.allocation->base);
        change_pointers(region, [&](uintptr_t value, long target) {
            Allocation* allocation = allocation_for_pointer(value);
            note(value, target);
            return allocation ? lend(*allocation, value) : value;
        });
    }
}

void HostViews::take_back() {
    if (!regions.empty() && !lent.empty()) {
        std::map<uintptr_t, const Allocation*> by_address;
        for (const Allocation* allocation : lent) by_address[allocation->memory.address] = allocation;
        for (const Region& region : regions)
            change_pointers(region, [&](uintptr_t value, long) {
                const auto after = by_address.upper_bound(value);
                if (after == by_address.begin()) return value;
                const auto [address, allocation] = *std::prev(after);
                return value - address <= allocation->size ? allocation->base + (value - address) : value;
            });
    }
    for (const Allocation* allocation : lent)
        if (allocation->mirrored) device().read(reinterpret_cast<void*>(allocation->base), allocation->memory, 0, allocation->size);
}

}  // namespace transpile
