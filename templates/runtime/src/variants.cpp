// Builds what a hot kernel's launches have in common into a variant of it, and uses that if it is faster.
// transpile/core/variants.py describes the text, and transpile/runtimes/specialization.py does the same for Python.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <future>

#include "state.h"

namespace transpile {
namespace {

constexpr size_t FIRST_SAMPLE = 16, MOST_VARIANTS = 4, ROUNDS = 2;
constexpr size_t RETRIAL = 4;  // A variant is tried again each time that the launches have grown so many times.
constexpr double SHORTEST_SECONDS = 40e-6;  // With the wait for it.
// A kernel must have run so many times the cost of all its builds and trials. A build counts although it is on another
// thread: a driver may hold up launches meanwhile, and a program that ends waits.
constexpr double REPAID = 32;
constexpr double READ_PER_SECOND = 2e9, BUILT_PER_SECOND = 50e3;  // Bytes of arrays, and of source.
constexpr double QUICKEST_BUILD = 0.02, FASTER = 0.97;

using Facts = std::map<std::string, std::string>;

enum Kind { VALUE, ALONE, ALIGNED };
constexpr const char* PREFIXES[] = {"TP_VALUE_", "TP_ALONE_", "TP_ALIGNED_"};

// A fact about one binding that the kernel can use.
struct Hook {
    Kind kind;
    size_t position;
    std::string name;
};

bool imply(const Facts& known, const Facts& needed) { return std::includes(known.begin(), known.end(), needed.begin(), needed.end()); }

std::string extents(dim3 size) { return std::to_string(size.x) + ", " + std::to_string(size.y) + ", " + std::to_string(size.z); }

bool overlap(const Memory* a, const Memory* b) { return a && b && a->address < b->address + b->size && b->address < a->address + a->size; }

// A pointer such as `x - 1` lies in no allocation, or at the end of the wrong one.
bool is_understood(const Argument& argument) {
    return !argument.address || (argument.memory && argument.address - argument.memory->address <= argument.memory->size / 2);
}

std::string variant_source(const Manifest& manifest, const KernelInfo& kernel, const Facts& facts) {
    std::string text = manifest.code, macros;
    for (const KernelInfo& other : manifest.kernels) {
        const size_t start = other.head.empty() ? std::string::npos : text.find(other.head);
        if (start != std::string::npos && other.entry != kernel.entry) text.erase(start, text.find("\n}\n", start) + 3 - start);
    }
    for (const auto& [name, value] : facts) macros += "#define " + name + " " + value + "\n";
    return macros + kernel.preamble + text.replace(text.find(kernel.head), kernel.head.size(), kernel.new_head);
}

struct KernelVariant {
    KernelVariant(const Manifest& original, const KernelInfo& kernel, Facts built_in)
        : facts(std::move(built_in)), source(variant_source(original, kernel, facts)), manifest(original) {
        manifest.code = source.c_str(), manifest.kernels = {kernel};
    }

    Facts facts;
    std::string source;
    Manifest manifest;
    std::unique_ptr<Program> program;
    std::unique_ptr<Function> function;
};

// A thread's objects end before any driver shuts down, which none may do while it compiles.
struct Builds : std::vector<std::shared_future<void>> {
    ~Builds() {
        for (auto& build : *this) build.wait();
    }
};
thread_local Builds builds;

// Copies of what a launch may write, and the same launch on them.
class Rehearsal {
public:
    Rehearsal(Device& owner, const Dispatch& real) : device(owner), dispatch(real) {}
    ~Rehearsal() {
        for (auto& [original, copy] : copies) device.release(copy);
    }

    bool copy_all(const std::vector<const Memory*>& outputs) {
        for (const Memory* original : outputs) {
            const Memory copy = device.allocate(original->size, false);
            if (!copy.address) return false;
            copies[original] = copy;
        }
        for (Argument& argument : dispatch.arguments) {
            if (!copies.count(argument.memory)) continue;
            const Memory& copy = copies[argument.memory];
            argument.address += copy.address - argument.memory->address, argument.memory = &copy;
        }
        return true;
    }

    double seconds_of(Function& function) {
        for (auto& [original, copy] : copies) device.copy(copy, 0, *original, 0, copy.size);
        device.finish();
        const double started = seconds_now();
        function.launch(dispatch);
        device.finish();
        return seconds_now() - started;
    }

    std::vector<std::string> results() {
        std::vector<std::string> all;
        for (auto& [original, copy] : copies) device.read(all.emplace_back(copy.size, 0).data(), copy, 0, copy.size);
        return all;
    }

private:
    Device& device;
    Dispatch dispatch;
    std::map<const Memory*, Memory> copies;
};

// It looks at ever fewer launches, so a kernel that gets no variant pays next to nothing.
class SpecializingFunction : public Function {
public:
    SpecializingFunction(std::unique_ptr<Function> function, Device& owner, const Manifest& described, const KernelInfo& launched, bool at_once)
        : plain(std::move(function)), device(owner), manifest(described), kernel(launched), always(at_once) {
        max_threads = plain->max_threads, static_shared_bytes = plain->static_shared_bytes;
        for (size_t i = 0; i < kernel.bindings.size(); ++i)
            for (Kind kind : {VALUE, ALONE, ALIGNED})
                if (const std::string name = PREFIXES[kind] + std::to_string(i); kernel.new_head.find(name + "\n") != std::string::npos)
                    wanted.push_back({kind, i, name});
    }

    ~SpecializingFunction() override {
        if (building) built.wait();
    }

    void launch(const Dispatch& dispatch) override {
        Function& chosen = choose(dispatch);
        if (++launches < next_sample || always) return chosen.launch(dispatch);
        next_sample = launches * 3 / 2 + 1;
        device.finish();
        const double started = seconds_now();
        chosen.launch(dispatch);
        device.finish();
        sample(dispatch, chosen, seconds_now() - started);
    }

private:
    Function& choose(const Dispatch& dispatch) {
        if (kept.empty() && !building && !always) return *plain;
        const Facts facts = facts_of(dispatch);
        if (always) build(facts);
        if (building && (always || is_built()) && imply(facts, building->facts)) try_out(dispatch);
        for (auto& variant : kept)
            if (imply(facts, variant->facts)) return *variant->function;
        return *plain;
    }

    Facts facts_of(const Dispatch& dispatch) const {
        Facts facts = {{"TP_BLOCK", extents(dispatch.block)}};
        if (kernel.preamble.find("TP_GRID") != std::string::npos) facts["TP_GRID"] = extents(dispatch.grid);
        const auto& arguments = dispatch.arguments;
        const bool known = std::all_of(arguments.begin(), arguments.end(), is_understood);
        for (const auto& [kind, position, name] : wanted) {
            const Argument& own = arguments[position];
            uint64_t bits = 0;
            if (kind == VALUE) memcpy(&bits, own.data, own.size), facts[name] = std::to_string(bits) + "ul";
            const auto meets = [&](const Argument& other) { return overlap(own.memory, other.memory); };
            if (kind == ALONE && known && std::count_if(arguments.begin(), arguments.end(), meets) == 1) facts[name] = "";
            if (kind == ALIGNED && own.memory && (own.address | own.memory->address) % 16 == 0) facts[name] = "";
        }
        return facts;
    }

    void sample(const Dispatch& dispatch, const Function& chosen, double seconds) {
        const Facts earlier = std::exchange(sampled, facts_of(dispatch));
        Facts steady;
        std::set_intersection(earlier.begin(), earlier.end(), sampled.begin(), sampled.end(), std::inserter(steady, steady.end()));
        const double budget = seconds * launches / REPAID - spent;
        if (budget < QUICKEST_BUILD) return;
        double cost = (1 + 2 * ROUNDS) * seconds;
        for (const Memory* output : outputs(dispatch)) cost += 2 * output->size / READ_PER_SECOND;
        if (&chosen == plain.get()) cost += QUICKEST_BUILD + variant_source(manifest, kernel, {}).size() / BUILT_PER_SECOND;
        if (budget < cost) return;
        const bool is_due = &chosen == plain.get() ? seconds >= SHORTEST_SECONDS && steady.count("TP_BLOCK") && build(steady) : recall(chosen);
        if (is_due) spent += cost, last_trial = launches;
    }

    // Puts a kept variant up for another trial, since the launches' data may have changed.
    bool recall(const Function& function) {
        if (building || launches < RETRIAL * last_trial) return false;
        const auto found = std::find_if(kept.begin(), kept.end(), [&](const auto& variant) { return variant->function.get() == &function; });
        building = std::move(*found);
        kept.erase(found);
        return true;
    }

    bool is_built() const { return built.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

    bool build(const Facts& facts) {
        if (tried.size() == MOST_VARIANTS || std::count(tried.begin(), tried.end(), facts) || (building && !is_built())) return false;
        tried.push_back(facts);
        building = std::make_unique<KernelVariant>(manifest, kernel, facts);
        built = std::async(std::launch::async, [this, variant = building.get()] { variant->program = device.build(variant->manifest); });
        builds.push_back(built);
        return true;
    }

    std::vector<const Memory*> outputs(const Dispatch& dispatch) const {
        std::vector<const Memory*> found;
        for (unsigned position : kernel.written)
            if (const Memory* memory = dispatch.arguments[position].memory; memory && !std::count(found.begin(), found.end(), memory))
                found.push_back(memory);
        return found;
    }

    // The variant is kept if it is faster and no bit differs. A CPU's times vary too much to tell.
    void try_out(const Dispatch& dispatch) {
        std::unique_ptr<KernelVariant> variant = std::move(building);
        try {
            if (!variant->function) built.get();
            if (!std::all_of(dispatch.arguments.begin(), dispatch.arguments.end(), is_understood)) return;
            if (!variant->function) variant->function = variant->program->function(kernel);
            Rehearsal rehearsal(device, dispatch);
            if (!rehearsal.copy_all(outputs(dispatch))) return;
            rehearsal.seconds_of(*variant->function);  // A first launch is slow.
            const std::vector<std::string> results = rehearsal.results();
            double own = HUGE_VAL, usual = HUGE_VAL;
            for (size_t round = 0; round < ROUNDS; ++round) {
                own = std::min(own, rehearsal.seconds_of(*variant->function));
                usual = std::min(usual, rehearsal.seconds_of(*plain));
            }
            if (rehearsal.results() == results && (!device.is_gpu || own < FASTER * usual)) kept.push_back(std::move(variant));
        } catch (const Unsupported&) {
            // It does not build, or cannot be launched. The plain kernel serves.
        }
    }

    std::unique_ptr<Function> plain;
    Device& device;
    const Manifest& manifest;
    const KernelInfo& kernel;
    const bool always;
    std::vector<Hook> wanted;
    size_t launches = 0, next_sample = FIRST_SAMPLE, last_trial = 0;
    double spent = 0;
    Facts sampled;
    std::vector<Facts> tried;
    std::unique_ptr<KernelVariant> building;
    std::shared_future<void> built;
    std::vector<std::unique_ptr<KernelVariant>> kept;
};

}  // namespace

std::unique_ptr<Function> specializing(std::unique_ptr<Function> plain, Device& device, const Manifest& manifest, const KernelInfo& kernel) {
    const std::string when = getenv("TRANSPILE_SPECIALIZE") ? getenv("TRANSPILE_SPECIALIZE") : "";
    const bool wanted = when == "always" || (when != "never" && device.is_gpu);
    if (!wanted || kernel.head.empty() || kernel.reaches_all || !strstr(manifest.code, kernel.head.c_str())) return plain;
    return std::make_unique<SpecializingFunction>(std::move(plain), device, manifest, kernel, when == "always");
}

}  // namespace transpile
