// Saves a few launches of each kernel, with the memory that they can reach, for `transpile check --run`.
// It does nothing unless TRANSPILE_CAPTURE names a folder. transpile/launches/capture.py gives the format of the files.
#include <transpile/runtime.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

namespace transpile::capture {

using Clock = std::chrono::steady_clock;
using Word = std::uint64_t;

constexpr Word MAX_SHAPES = 4, MAX_CAPTURES = 8, BYTES_BEFORE = 1 << 20, DISK_BYTES = Word(4) << 30;

struct History {
    Word launches = 0, captures = 0, bytes = 0, most_threads = 0;
    std::set<std::array<unsigned, 6>> shapes;
    std::set<Word> idle;  // The fingerprints of its launches that changed nothing.
    Clock::duration latest{}, unexamined{};  // How long it ran: the last time, and since its effect was last looked at.
};

struct Session {
    std::string folder;
    Word launch_bytes;
    bool for_timing;  // Only the largest launch of a kernel is of use, and only if it is whole.
    std::mutex lock;
    std::map<std::pair<std::string, std::string>, History> kernels;
    Word files = 0, bytes = 0;
    Clock::duration fingerprinting = std::chrono::milliseconds(1);
};

// Never destroyed, since the program's own destructors may launch kernels.
static Session& session() {
    static Session* const only = new Session;
    return *only;
}

static Word threads_of(const Launch& launch) {
    const dim3 grid = launch.grid, block = launch.block;
    return Word(grid.x) * grid.y * grid.z * block.x * block.y * block.z;
}

// Copies of all the allocations that some bytes point into, directly or not. Of one that is too large it takes a window.
class Reachable {
public:
    Reachable(Word room, size_t arguments) : room(room), window(room / std::max<size_t>(arguments, 1)) {
        for (const Range& range : allocations()) sizes[Word(range.base)] = range.size;
    }

    void add_roots(const void* data, size_t size) { scan(static_cast<const char*>(data), size); }

    void follow_pointers() {
        for (size_t next = 0; next < found.size(); ++next) {
            const std::string& region = regions[found[next]];
            scan(region.data(), region.size());
        }
    }

    std::map<Word, std::string> regions;
    bool is_whole = true;

private:
    void scan(const char* data, size_t size) {
        if (sizes.empty()) return;
        const Word lowest = sizes.begin()->first, highest = sizes.rbegin()->first + sizes.rbegin()->second;
        for (size_t at = 0; at + sizeof(Word) <= size; at += sizeof(Word)) {
            Word word;
            std::memcpy(&word, data + at, sizeof word);
            if (word >= lowest && word <= highest) take(word);
        }
    }

    void take(Word pointer) {
        const auto [base, size] = *std::prev(sizes.upper_bound(pointer));
        if (pointer > base + size || !size) return;
        pointer = std::min(pointer, base + size - 1);
        Word start = base, stop = base + size;
        const auto after = regions.upper_bound(pointer);
        if (after != regions.begin()) start = std::max(start, std::prev(after)->first + std::prev(after)->second.size());
        if (after != regions.end()) stop = std::min(stop, after->first);
        if (pointer < start) return;
        if (const Word allowed = std::min(window, room); stop - start > allowed) {
            is_whole = false;
            if (session().for_timing) return;
            start = std::max(start, (pointer - std::min({pointer, BYTES_BEFORE, allowed / 4})) / 256 * 256);
            stop = std::min(stop, start + allowed / 256 * 256);
        }
        if (pointer >= stop) return;
        std::string& copy = regions[start];
        copy.resize(stop - start);
        is_whole &= read_now(&copy[0], reinterpret_cast<void*>(start), copy.size());
        room -= copy.size();
        found.push_back(start);
    }

    Word room, window;
    std::map<Word, Word> sizes;
    std::vector<Word> found;
};

class File {
public:
    explicit File(const std::string& path) : stream(path, std::ios::binary) {}

    void word(Word value) { stream.write(reinterpret_cast<const char*>(&value), sizeof value); }
    void bytes(const void* data, size_t size) { word(size), stream.write(static_cast<const char*>(data), size); }
    void text(const std::string& value) { bytes(value.data(), value.size()); }

    std::ofstream stream;
};

static size_t arguments_with_pointers(const Launch& launch) {
    size_t count = 0;
    for (const Launch::Argument& argument : launch.arguments) {
        for (size_t at = 0; at + sizeof(void*) <= argument.size; at += sizeof(void*)) {
            void* pointer;
            std::memcpy(&pointer, static_cast<const char*>(argument.data) + at, sizeof pointer);
            Range range;
            count += pointer && find_allocation(pointer, &range);
        }
    }
    return count;
}

// Returns the size of the file.
static Word save(const Launch& launch) {
    Session& state = session();
    Reachable memory(state.launch_bytes, state.for_timing ? 1 : arguments_with_pointers(launch));
    for (const Launch::Argument& argument : launch.arguments) memory.add_roots(argument.data, argument.size);
    std::vector<std::string> variables;
    for (const Launch::Variable& variable : launch.variables) {
        std::string& value = variables.emplace_back(variable.size, '\0');
        read_now(&value[0], variable.address, variable.size);
        memory.add_roots(value.data(), value.size());
    }
    memory.follow_pointers();

    const std::string path = state.folder + "/" + std::to_string(getpid()) + "-" + std::to_string(state.files++);
    File file(path);
    file.text(launch.name), file.text(launch.source), file.text(launch.recipe);
    for (const dim3 extents : {launch.grid, launch.block}) file.word(extents.x), file.word(extents.y), file.word(extents.z);
    file.word(launch.shared_bytes), file.word(memory.is_whole);
    file.word(launch.arguments.size());
    for (const Launch::Argument& argument : launch.arguments) file.bytes(argument.data, argument.size);
    file.word(variables.size());
    for (size_t i = 0; i < variables.size(); ++i) file.text(launch.variables[i].name), file.text(variables[i]);
    file.word(memory.regions.size());
    for (const auto& [address, contents] : memory.regions) file.word(address), file.text(contents);
    const Word size = file.stream.tellp();
    file.stream.close();
    if (!file.stream || std::rename(path.c_str(), (path + ".launch").c_str())) fail("cannot write " + path);
    return size;
}

// The first launches of each shape, any that is far larger than those before, and ever rarer later ones.
static bool is_wanted(const Launch& launch, History& history) {
    const dim3 grid = launch.grid, block = launch.block;
    const Word number = ++history.launches, threads = threads_of(launch);
    const bool is_new = history.shapes.size() < MAX_SHAPES &&
                        history.shapes.insert({grid.x, grid.y, grid.z, block.x, block.y, block.z}).second;
    const bool is_larger = threads / 4 >= history.most_threads;
    const bool is_due = number == 2 || (!(number & (number - 1)) && __builtin_ctzll(number) % 3 == 0);
    const Session& state = session();
    if (state.for_timing && threads <= history.most_threads) return false;
    if (history.captures && (history.bytes > state.launch_bytes || state.bytes > DISK_BYTES)) return false;
    return history.captures < MAX_CAPTURES + is_larger * MAX_SHAPES && (is_new || is_larger || is_due);
}

// Of all that decides what a launch does.
static Word fingerprint(const Launch& launch) {
    const Clock::time_point began = Clock::now();
    Word total = launch.shared_bytes;
    const auto add = [&](const void* data, size_t size) {
        total = total * 0x9E3779B97F4A7C15 + std::hash<std::string_view>()({static_cast<const char*>(data), size});
    };
    add(&launch.grid, sizeof launch.grid), add(&launch.block, sizeof launch.block);
    for (const Launch::Argument& argument : launch.arguments) add(argument.data, argument.size);
    std::vector<Range> memory = allocations();
    for (const Launch::Variable& variable : launch.variables) memory.push_back({variable.address, variable.size});
    for (const Range& range : memory) {
        std::string part(std::min<size_t>(range.size, 4 << 20), '\0');
        for (size_t at = 0; at < range.size; at += part.size()) {
            const size_t size = std::min(part.size(), range.size - at);
            read_now(&part[0], static_cast<char*>(range.base) + at, size);
            add(part.data(), size);
        }
    }
    session().fingerprinting = Clock::now() - began;
    return total;
}

// A benchmark repeats one launch, which on a CPU can take minutes. One that changed nothing would change nothing again.
static void run_unless_idle(const Launch& launch, History& history, const std::function<void()>& start) {
    const Clock::duration cost = session().fingerprinting;
    const bool is_examined = history.latest > 2 * cost && (!history.idle.empty() || history.unexamined > 8 * cost);
    const Word before = is_examined ? fingerprint(launch) : 0;
    if (is_examined && history.idle.count(before)) return;
    const Clock::time_point began = Clock::now();
    start();
    finish_now();
    history.unexamined += history.latest = Clock::now() - began;
    if (!is_examined) return;
    history.unexamined = {};
    if (fingerprint(launch) == before) history.idle.insert(before);
}

static void on_launch(const Launch& launch, const std::function<void()>& start) {
    Session& state = session();
    const std::lock_guard<std::mutex> guard(state.lock);
    History& history = state.kernels[{launch.source, launch.name}];
    if (is_wanted(launch, history)) {
        const Word size = save(launch);
        history.captures += 1, history.bytes += size, state.bytes += size;
        history.most_threads = std::max(history.most_threads, threads_of(launch));
    }
    if (history.launches == 1 && state.kernels.size() == launch.kernels_in_program) std::ofstream(state.folder + "/all-seen");
    static const bool is_gpu = device_facts().is_gpu;
    is_gpu ? start() : run_unless_idle(launch, history, start);
}

static const bool is_on = [] {
    const char *folder = std::getenv("TRANSPILE_CAPTURE"), *bytes = std::getenv("TRANSPILE_CAPTURE_BYTES");
    if (!folder || !bytes) return false;
    session().folder = folder, session().launch_bytes = std::strtoull(bytes, nullptr, 10);
    session().for_timing = std::getenv("TRANSPILE_CAPTURE_FOR_TIMING");
    set_launch_hook(on_launch);
    return true;
}();

}  // namespace transpile::capture
