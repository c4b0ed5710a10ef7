// What all devices share.
#include "device.h"

#include <cstdlib>
#include <cstring>

namespace transpile {

void Device::write(const Memory& to, size_t offset, const void* from, size_t size) {
    finish();
    memmove(to.host + offset, from, size);
}

void Device::read(void* to, const Memory& from, size_t offset, size_t size) {
    finish();
    memmove(to, from.host + offset, size);
}

void Device::copy(const Memory& to, size_t to_offset, const Memory& from, size_t from_offset, size_t size) {
    write(to, to_offset, from.host + from_offset, size);
}

void Device::fill(const Memory& to, size_t offset, unsigned char value, size_t size) {
    finish();
    memset(to.host + offset, value, size);
}

double timeout_seconds(double usual) { return getenv("TRANSPILE_TIMEOUT") ? atof(getenv("TRANSPILE_TIMEOUT")) : usual; }

void require_room(const Device& device, const Function& function, const KernelInfo& kernel, const Dispatch& dispatch) {
    const auto require_at_most = [&](size_t needed, size_t available, const char* what) {
        if (needed > available)
            throw Unsupported{"`" + kernel.name + "` needs " + std::to_string(needed) + what + " in a block, and " + device.description +
                              " has " + std::to_string(available)};
    };
    require_at_most(volume(dispatch.block), function.max_threads, " threads");
    require_at_most(function.static_shared_bytes + dispatch.shared_bytes, device.shared_bytes, " bytes of shared memory");
}

}  // namespace transpile
