// Lets one launch use managed, pinned and registered memory whose address or bytes on the device are not the host's.
#pragma once
#include <set>

#include "state.h"

namespace transpile {

class HostViews {
public:
    explicit HostViews(const Manifest& described) : manifest(described) {}

    // The device's address for one that the program has.
    uintptr_t lend(Allocation& allocation, uintptr_t pointer);

    // Translates the host addresses that are stored in what `pointer` leads to, which has that layout.
    void follow(uintptr_t pointer, long layout);

    // Waits for the kernel, if it had any such memory, and gives the host its results in its own terms.
    void take_back();

private:
    struct Region {
        Allocation* allocation;
        size_t start;
        long layout;
    };

    template <class Change> void change_pointers(const Region& region, Change change);

    const Manifest& manifest;
    std::vector<Allocation*> lent;
    std::vector<Region> regions;
    std::set<std::tuple<uintptr_t, size_t, long>> seen;
};

// Whether any memory of the host's has another address on the device.
bool has_foreign_addresses();

}  // namespace transpile
