// Managed memory stays on a discrete device from a launch until the next synchronization.
//
// Meanwhile its pages on the host are protected, and a thread that touches one synchronizes first.
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host_views.h"
#include "streams.h"

namespace transpile {
namespace {

struct sigaction program_action;

bool protect(const Allocation& allocation, int access) { return !mprotect(allocation.pinned.host, allocation.pinned.size, access); }

void open_pages() {
    for (const auto& [allocation, is_written] : std::exchange(state().migrated, {})) protect(*allocation, PROT_READ | PROT_WRITE);
}

void on_fault(int number, siginfo_t* fault, void* context) {
    bool is_ours = false;
    if (fault->si_code == SEGV_ACCERR)
        api([&] {
            const Allocation* touched = allocation_at(uintptr_t(fault->si_addr));
            if (!(is_ours = touched && can_migrate(*touched))) return;
            if (state().fault || state().exiting) open_pages();
            else synchronize();
        }, true);
    if (is_ours) return;
    if (program_action.sa_flags & SA_SIGINFO) return program_action.sa_sigaction(number, fault, context);
    sigaction(SIGSEGV, &program_action, nullptr);
    raise(SIGSEGV);
}

// The program may have set a handler of its own since the last time.
void catch_faults() {
    struct sigaction ours = {}, found;
    ours.sa_sigaction = on_fault, ours.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &ours, &found);
    if (found.sa_sigaction != on_fault) program_action = found;
}

}  // namespace

bool can_migrate(const Allocation& allocation) {
    return allocation.mirrored && allocation.pinned.address && (allocation.pinned.address | allocation.pinned.size) % getpagesize() == 0;
}

void migrate(Allocation& allocation, bool may_write) {
    auto& migrated = state().migrated;
    if (!migrated.count(&allocation)) {
        if (migrated.empty()) catch_faults();
        if (!protect(allocation, PROT_NONE)) throw Unsupported{"the system cannot protect the pages of so many managed allocations"};
        migrated[&allocation] = false;
        device().move_pinned(allocation.pinned, allocation.memory, allocation.size, true);
    }
    migrated[&allocation] |= may_write;
}

void migrate_back() {
    if (state().migrated.empty()) return;
    struct Opener {
        ~Opener() { open_pages(); }
    } even_if_it_fails;
    for (const auto& [allocation, is_written] : state().migrated)
        if (is_written) device().move_pinned(allocation->pinned, allocation->memory, allocation->size, false);
    device().finish();
}

}  // namespace transpile
