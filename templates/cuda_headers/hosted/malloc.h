// `malloc` and `free` are declared by our <stdlib.h>, for the device too.
#pragma once
#include <stdlib.h>

#define malloc __host_malloc
#define free __host_free
#include_next <malloc.h>
#undef malloc
#undef free
