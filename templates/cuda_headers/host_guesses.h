// Read only while searching host code for the template instances that it launches.

// Stands for the types that come from headers that are missing.
struct __transpile_unknown { __transpile_unknown(...); };

// PyTorch's dispatch macros run their last argument once for each type. Its own half types are left out.
namespace at { using Tensor = __transpile_unknown; }
namespace torch { using at::Tensor; }
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
    { using scalar_t = float; (__VA_ARGS__)(); } \
    { using scalar_t = double; (__VA_ARGS__)(); }
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF AT_DISPATCH_FLOATING_TYPES
#define AT_DISPATCH_FLOATING_TYPES_AND(extra, ...) AT_DISPATCH_FLOATING_TYPES(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(extra, other, ...) AT_DISPATCH_FLOATING_TYPES(__VA_ARGS__)
