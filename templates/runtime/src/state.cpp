// Opening the device, and turning failures into return codes or the end of the program.
#include "state.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "streams.h"

namespace transpile {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

bool any_kernel_polls() {
    std::unordered_set<const char*> manifests;
    for (auto& entry : state().kernels) manifests.insert(entry.second.stub.image->manifest);
    return std::any_of(manifests.begin(), manifests.end(), [](const char* text) { return strstr(text, "\n  polls"); });
}

std::unique_ptr<Device> open_named(const std::string& name, const Manifest& manifest) {
    std::unique_ptr<Device> found;
    if (name.compare(0, 8, "emulator")) {
#ifndef TRANSPILE_WITHOUT_OPENCL
        if (manifest.target == "opencl") found = open_opencl(name, !any_kernel_polls());
#endif
#ifndef TRANSPILE_WITHOUT_METAL
        if (manifest.target == "metal") found = open_metal(name);
#endif
    }
    return found ? std::move(found) : open_emulator(name, manifest);
}

// A file in the cache remembers that this program has said it.
void announce(const Device& chosen, const Manifest& manifest) {
    if (!manifest.cache.empty()) {
        const std::string mark = manifest.cache + "/" + manifest.digest + ".on-" + chosen.name;
        if (!access(mark.c_str(), F_OK)) return;
        close(open(mark.c_str(), O_CREAT | O_WRONLY, 0666));
    }
    fprintf(stderr, "transpile: running on %s\n", chosen.description.c_str());
}

}  // namespace

// It is never destroyed, since the destructors of the program's own objects may still call the API.
State& state() {
    static State* const all = new State;
    return *all;
}

const Manifest& main_manifest() {
    // A program of C++ files alone has only memory to offer, which the emulator does as well as any device.
    static const Image without_kernels = {"target none\n", "", ""};
    return module_of(state().first_image ? state().first_image : &without_kernels).manifest;
}

Device& device() {
    State& all = state();
    if (all.opened) return *all.opened;
    const Manifest& manifest = main_manifest();
    const char* variable = getenv("TRANSPILE_DEVICE");
    const std::string wanted = all.chosen_device.value_or(variable ? variable : "");
    const SpareRand spare;
    all.opened = open_named(wanted, manifest);
    if (!all.opened && !wanted.empty())
        throw Unsupported{"TRANSPILE_DEVICE names no " + manifest.target + " device: `" + wanted + "`; `transpile doctor` lists them"};
    if (!all.opened) throw Unsupported{"there is no " + manifest.target + " device: install a driver for one"};
    announce(*all.opened, manifest);
    atexit([] {  // The driver's own handlers come after this one.
        const std::lock_guard<ApiLock> held(state().lock);
        state().exiting = true;
    });
    return *all.opened;
}

double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void warn(const std::string& message) {
    fflush(stdout);
    fprintf(stderr, "transpile: %s\n", message.c_str());
}

void fail(const std::string& message) {
    if (state().failure_handler) state().failure_handler(message.c_str());
    warn("error: " + message);
    exit(1);
}

void set_failure_handler(void (*handler)(const char*)) { state().failure_handler = handler; }

cudaError_t record_error(cudaError_t error) {
    if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
    return error;
}

cudaError_t api_call(void (*body)(void*), void* context, bool survives) {
    State& all = state();
    std::unique_lock<ApiLock> held(all.lock);
    try {
        if (all.fault && !survives) return record_error(all.fault);
        body(context);
        if (all.blocking && all.busy) synchronize();
        return cudaSuccess;
    } catch (const ApiError& error) {
        return record_error(error.code);
    } catch (const DeviceFault& fault) {
        all.busy = all.status_pending = false;
        // An interpreter's launch raises the fault at once. Were it to stay, later launches would be skipped in silence.
        const bool is_raised = all.failure_handler && all.blocking && !fault.is_fatal;
        if (!is_raised) all.fault = fault.code;
        held.unlock();
        if (is_raised) fail(std::string("CUDA error: ") + cudaGetErrorString(fault.code) + "\n" + fault.message);
        if (fault.is_fatal) fail(fault.message);
        warn("error: " + fault.message);
        return record_error(fault.code);
    } catch (const Unsupported& unsupported) {
        held.unlock();
        fail(unsupported.message);
    }
}

void make_calls_blocking() { state().blocking = true; }

std::string port_target() {
    std::string target;
    api([&] { target = main_manifest().target; }, true);
    return target;
}

void choose_device(const std::string& name) { state().chosen_device = name; }

DeviceFacts device_facts() {
    DeviceFacts facts;
    api([&] { facts = {device().name, device().description, main_manifest().target, device().is_gpu, device().shares_host_memory}; }, true);
    return facts;
}

}  // namespace transpile

cudaError_t cudaPeekAtLastError() {
    return transpile::last_error ? transpile::last_error : transpile::api([] {});
}

cudaError_t cudaGetLastError() {
    const cudaError_t error = cudaPeekAtLastError();
    transpile::last_error = cudaSuccess;
    return error;
}

const char* cudaGetErrorName(cudaError_t error) {
#define TRANSPILE_NAME(name, value, text) if (error == name) return #name;
    TRANSPILE_ERRORS(TRANSPILE_NAME)
    return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
#define TRANSPILE_TEXT(name, value, text) if (error == name) return text;
    TRANSPILE_ERRORS(TRANSPILE_TEXT)
    return "unrecognized error code";
}
