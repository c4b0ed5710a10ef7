// Choosing an OpenCL device.
#include <cstdlib>

#include "opencl_device.h"

namespace transpile {
namespace {

// NVIDIA's driver starts and ends in less than half the time with one hardware queue, where by default it makes eight.
class OneHardwareQueue {
public:
    explicit OneHardwareQueue(bool is_wanted) : is_set(is_wanted && !getenv(NAME) && !setenv(NAME, "1", 0)) {}
    ~OneHardwareQueue() { if (is_set) unsetenv(NAME); }

private:
    static constexpr const char* NAME = "CUDA_DEVICE_MAX_CONNECTIONS";
    const bool is_set;
};

}  // namespace

// Devices are ranked and named as `transpile doctor` lists them.
std::unique_ptr<Device> open_opencl(const std::string& wanted, bool one_queue) {
    const OneHardwareQueue while_it_opens(one_queue);
    std::vector<std::unique_ptr<OpenClDevice>> found;
    for (const cl::Driver& driver : cl::installed_drivers()) {
        // A CPU's driver takes longer to load than many programs take to run.
        if (driver.is_for_cpus && wanted.empty() && std::any_of(found.begin(), found.end(), [](auto& each) { return each->is_gpu; })) break;
        for (Handle platform : cl::platforms_of(driver)) {
            cl::use_platform(platform);
            for (Handle handle : cl::handles_from([&](auto... rest) { return cl::GetDeviceIDs(platform, cl::TYPE_ALL, rest...); }))
                found.push_back(std::make_unique<OpenClDevice>(platform, handle));
        }
    }
    std::stable_sort(found.begin(), found.end(), [](auto& a, auto& b) { return std::pair(a->is_gpu, a->units) > std::pair(b->is_gpu, b->units); });
    std::map<std::string, int> seen;
    for (auto& device : found) {
        const int count = ++seen[device->name];
        if ((wanted.empty() || wanted == device->name + (count > 1 ? "-" + std::to_string(count) : "")) && device->open()) return std::move(device);
    }
    return nullptr;
}

}  // namespace transpile
