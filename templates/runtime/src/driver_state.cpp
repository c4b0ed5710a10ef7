// Keeps drivers from the state that the C library holds for the program.
//
// NVIDIA's OpenCL calls `srand` and `rand`, so a program that drew its inputs after its first call of CUDA got others
// on each run. These definitions come before the C library's for all of the process, unless `dlopen` loaded them.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "state.h"

#ifdef __linux__
namespace transpile {
namespace {

// A driver's own seeds are ignored. It makes the names of temporary files of these numbers.
unsigned short* driver_seed() {
    static thread_local uint64_t seed = uint64_t(seconds_now() * 1e9) * getpid();
    return reinterpret_cast<unsigned short*>(&seed);
}

thread_local char* driver_token;

}  // namespace
}  // namespace transpile

// Another name for the symbol keeps this from clashing with the C library's declaration.
#define TRANSPILE_REPLACE(Result, name, parameters, arguments, for_driver) \
    extern "C" Result transpile_##name parameters __asm__(#name) __attribute__((weak, visibility("default"))); \
    Result transpile_##name parameters { \
        if (transpile::DriverScope::depth) return for_driver; \
        static const auto original = reinterpret_cast<Result(*) parameters>(dlsym(RTLD_NEXT, #name)); \
        return original arguments; \
    }

TRANSPILE_REPLACE(int, rand, (), (), int(nrand48(transpile::driver_seed())))
TRANSPILE_REPLACE(long, random, (), (), nrand48(transpile::driver_seed()))
TRANSPILE_REPLACE(long, lrand48, (), (), nrand48(transpile::driver_seed()))
TRANSPILE_REPLACE(double, drand48, (), (), erand48(transpile::driver_seed()))
TRANSPILE_REPLACE(void, srand, (unsigned seed), (seed), void())
TRANSPILE_REPLACE(void, srandom, (unsigned seed), (seed), void())
TRANSPILE_REPLACE(void, srand48, (long seed), (seed), void())
TRANSPILE_REPLACE(char*, strtok, (char* text, const char* separators), (text, separators), strtok_r(text, separators, &transpile::driver_token))

static bool is_own(void* symbol) {
    Dl_info found, own;
    return dladdr(symbol, &found) && dladdr(reinterpret_cast<void*>(is_own), &own) && found.dli_fbase == own.dli_fbase;
}
#else
static bool is_own(void*) { return true; }  // Apple's compilers run in processes of their own.
#endif

namespace transpile {

bool drivers_have_own_rand() {
    static const bool answer = is_own(dlsym(RTLD_DEFAULT, "rand"));
    return answer;
}

SpareRand::SpareRand() : programs(drivers_have_own_rand() ? nullptr : initstate(getpid(), spare, sizeof spare)) {}
SpareRand::~SpareRand() { if (programs) setstate(programs); }

}  // namespace transpile
