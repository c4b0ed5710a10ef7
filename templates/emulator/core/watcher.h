#include "sanitizer.h"
