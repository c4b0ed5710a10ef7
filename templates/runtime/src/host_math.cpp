// The functions of <transpile/host_math.h> that are more than one expression. The emulator has them.
#include "../../emulator/mathematics.h"

namespace transpile::math {

double sinpi(double x) { return emu::sinpi(x); }
double cospi(double x) { return emu::cospi(x); }
double erfcx(double x) { return emu::erfcx(x); }
double erfinv(double x) { return emu::erfinv(x); }
double erfcinv(double x) { return emu::erfcinv(x); }

}  // namespace transpile::math
