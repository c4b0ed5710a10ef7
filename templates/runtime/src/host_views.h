// Lets one launch use managed, pinned and registered memory whose address or bytes on the device are not the host's.
#pragma once
#include <set>

#include "state.h"

namespace transpile {

class HostViews {
public:
    // With `in_place`, the kernel uses the host's own bytes wherever it can reach them.
    HostViews(const Manifest& described, bool in_place) : manifest(described), is_in_place(in_place) {}

    // What the kernel is given for the allocation.
    const Memory& lend(Allocation& allocation, bool may_write = true);

    // Translates the host addresses that are stored in what `pointer` leads to, which has that layout.
    void follow(uintptr_t pointer, long layout);

    // Ends the program if an address that the kernel cannot use is left in these arguments, or in what they lead to.
    void require_no_hidden_pointers(const KernelInfo& kernel, const std::vector<Argument>& arguments);

    // Whether nothing is left to do after the kernel, and the host sees what it writes at once.
    bool is_direct() const { return lent.empty(); }
    bool needs_translation() const;

    // Waits for the kernel, if it had a copy of the host's memory, and gives the host its results in its own terms.
    void take_back();

private:
    struct Region {
        Allocation* allocation;
        size_t start;
        long layout;
    };

    template <class Change> void change_pointers(const Region& region, Change change);

    bool is_foreign(const Allocation& allocation) const;

    const Manifest& manifest;
    const bool is_in_place;
    std::map<Allocation*, std::string> lent;  // With the bytes that were sent, if they are to be copied back.
    std::vector<Region> regions;
    std::set<std::tuple<uintptr_t, size_t, long>> seen;
};

// migration.cpp
bool can_migrate(const Allocation& allocation);
void migrate(Allocation& allocation, bool may_write);
void migrate_back();

}  // namespace transpile
