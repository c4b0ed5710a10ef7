// From the address of a stub or of a variable's shadow to what is on the device. Nothing is loaded before it is used.
#include <cstdlib>
#include <cstring>

#include "state.h"

namespace transpile {
namespace {

// Time that CUDA would have spent in nvcc, which events leave out.
struct BuildTimer {
    double started = seconds_now();
    ~BuildTimer() { state().build_seconds += seconds_now() - started; }
};

Program& program_of(Module& module) {
    if (!module.program) {
        const std::string& target = main_manifest().target;
        if (module.manifest.target != target)
            throw Unsupported{module.manifest.source + " was built for " + module.manifest.target + ", and other files for " + target};
        Device& opened = device();
        const BuildTimer timer;
        const SpareRand spare;
        module.program = opened.build(module.manifest);
    }
    return *module.program;
}

void require_same_layout(const KernelState& kernel) {
    const auto& parameters = kernel.info->parameters;
    for (size_t i = 0; i <= parameters.size(); ++i) {
        const size_t on_host = kernel.stub.sizes[i], on_device = i < parameters.size() ? parameters[i].size : 0;
        if (on_host != on_device)
            throw Unsupported{"parameter " + std::to_string(i + 1) + " of `" + kernel.info->name + "` has " + std::to_string(on_host) +
                              " bytes in host code and " + std::to_string(on_device) + " in device code"};
    }
}

Module& part_of(Module& whole, const std::string& which) {
    if (!whole.parts.count(which)) {
        const BuildTimer timer;
        whole.parts.emplace(which, ask_transpile(whole.manifest, "port-" + which, whole.manifest.snapshot));
    }
    const char* const text = whole.parts[which].c_str();
    if (!*text) return part_of(whole, "all");
    const Image image{text, text + strlen(text) + 1, ""};
    Module& part = module_of(&image);
    part.whole = &whole;
    return part;
}

void find_kernel(KernelState& kernel, Module& module, const std::string& key) {
    const auto found = module.manifest.kernel_by_key.find(key);
    if (found == module.manifest.kernel_by_key.end())
        throw Unsupported{module.manifest.source + " was ported without this kernel, so port it again: " + key};
    kernel.module = &module, kernel.info = &module.manifest.kernels[found->second];
    if (!kernel.info->deferred.empty()) find_kernel(kernel, part_of(module, kernel.info->deferred), key);
}

void load(KernelState& kernel) {
    auto named = state().kernel_keys.find(kernel.stub.address);
    if (named == state().kernel_keys.end()) named = state().kernel_keys.find(kernel.stub.instance);
    const std::string key = kernel.stub.image->prefix + (named == state().kernel_keys.end() ? kernel.stub.key : named->second);
    find_kernel(kernel, module_of(kernel.stub.image), key);
    Module& module = *kernel.module;
    if (!kernel.info->refusal.empty()) throw Unsupported{"`" + kernel.info->name + "` has no port\n" + kernel.info->refusal};
    require_same_layout(kernel);
    Program& program = program_of(module);
    const BuildTimer timer;
    const SpareRand spare;
    kernel.function = program.function(*kernel.info);
    // Variants are built while the program runs on, and may use `rand`. An interpreter has generators of its own.
    if (!kernel.info->polls && (drivers_have_own_rand() || state().failure_handler))
        kernel.function = specializing(std::move(kernel.function), device(), module.manifest, *kernel.info);
}

// `info` is null for a variable that no kernel can change or no longer needs. Its shadow has its value.
void place(Variable& variable, Module& module, const VariableInfo* info) {
    const size_t size = info ? info->size : variable.size;
    if (variable.shadow && variable.size != size)
        throw Unsupported{"`" + info->name + "` has " + std::to_string(variable.size) + " bytes in host code and " +
                          std::to_string(size) + " in device code"};
    void* const shadow = const_cast<void*>(variable.shadow);
    const Memory symbol = info && device().holds_symbols ? program_of(module).symbol(*info) : Memory{};
    if (variable.managed && symbol.address) {
        variable.allocation = &add_allocation({Allocation::MANAGED, uintptr_t(shadow), size, symbol, true, false});
        variable.allocation->is_symbol = true;
    } else if (variable.managed) {
        variable.allocation = &register_on_host(Allocation::MANAGED, shadow, size);
    } else if (symbol.address) {
        variable.allocation = &add_allocation({Allocation::VARIABLE, symbol.address, size, symbol, false, false});
    } else {
        std::string initial = info ? info->initial : std::string(static_cast<char*>(shadow), size);
        initial.resize(size);
        variable.allocation = &allocate(Allocation::VARIABLE, size);
        device().write(variable.allocation->memory, 0, initial.data(), size);
    }
}

}  // namespace

Module& module_of(const Image* image) {
    auto& module = state().modules[image->manifest];
    if (!module) module.reset(new Module(*image));
    return *module;
}

KernelState& kernel_at(const void* address) {
    const auto found = state().kernels.find(address);
    require(found != state().kernels.end(), cudaErrorInvalidResourceHandle);
    if (!found->second.function) load(found->second);
    return found->second;
}

// Shadows may be registered after their module is loaded, by files that are linked with it.
static void attach_shadows(Module& module) {
    if (module.shadows_seen == state().shadows.size()) return;
    module.shadows_seen = state().shadows.size();
    for (auto& [address, shadow] : state().shadows) {
        if (shadow.image->manifest != module.text) continue;
        Variable& variable = module.variables[shadow.name];
        variable.shadow = address, variable.size = shadow.size, variable.managed = shadow.managed;
    }
}

static const VariableInfo* variable_named(const Module& module, const std::string& name) {
    for (const VariableInfo& info : module.manifest.variables)
        if (info.name == name) return &info;
    return nullptr;
}

Variable& variable_of(Module& module, unsigned number) {
    module.by_number.resize(module.manifest.variables.size());
    if (!module.by_number[number]) {
        const VariableInfo& info = module.manifest.variables[number];
        if (const VariableInfo* shared = module.whole ? variable_named(*module.whole, info.name) : nullptr)
            return *(module.by_number[number] = &variable_of(*module.whole, shared->number));
        attach_shadows(module);
        Variable& variable = module.variables[info.name];
        place(variable, module, &info);
        module.by_number[number] = &variable;
    }
    return *module.by_number[number];
}

// Their instances have no shadows that we know of, so an unknown symbol may be one.
static void refuse_variable_templates() {
    for (auto& entry : state().kernels)
        for (const VariableInfo& info : module_of(entry.second.stub.image).manifest.variables)
            if (info.name.back() == '>') throw Unsupported{"the host cannot reach a variable template, such as `" + info.name + "`"};
}

Variable& variable_for_shadow(const void* address) {
    const auto found = state().shadows.find(address);
    if (found == state().shadows.end()) refuse_variable_templates();
    require(found != state().shadows.end(), cudaErrorInvalidSymbol);
    Module& module = module_of(found->second.image);
    if (const VariableInfo* info = variable_named(module, found->second.name)) return variable_of(module, info->number);
    attach_shadows(module);
    Variable& variable = module.variables[found->second.name];
    if (!variable.allocation) place(variable, module, nullptr);
    return variable;
}

// A kernel may be given the address of a managed variable that it does not name.
void place_managed_variables() {
    State& all = state();
    for (; !all.unplaced.empty(); all.unplaced.pop_back()) variable_for_shadow(all.unplaced.back());
}

void reset_modules() {
    State& all = state();
    for (auto& entry : all.kernels) entry.second.function.reset(), entry.second.opted_in_bytes = 0;
    all.modules.clear();
    for (auto& [address, shadow] : all.shadows)
        if (shadow.managed) all.unplaced.push_back(const_cast<const void*>(address));
}

// The runtime is linked last, so the program's kernels are registered when this runs.
static const bool warmed_up __attribute__((unused)) = [] {
    if (!getenv("TRANSPILE_WARM_UP")) return false;
    api([] { for (auto& entry : state().kernels) program_of(module_of(entry.second.stub.image)); });
    _Exit(0);
}();

bool register_image(const Image* image) {
    api([&] { state().first_image = state().first_image ? state().first_image : image; }, true);
    return true;
}

bool register_kernel(const Stub& stub) {
    register_image(stub.image);
    api([&] { state().kernels.try_emplace(stub.address, stub); }, true);
    return true;
}

bool name_kernel(const void* address, const char* key) {
    api([&] { state().kernel_keys[address] = key; }, true);
    return true;
}

void register_variable(const Image* image, const volatile void* shadow, size_t size, const char* name, bool managed) {
    register_image(image);
    api([&] {
        state().shadows[shadow] = {image, name, size, managed};
        if (managed) state().unplaced.push_back(const_cast<const void*>(shadow));
    }, true);
}

}  // namespace transpile
