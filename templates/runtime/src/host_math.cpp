// The functions of <transpile/host_math.h> that are more than one expression.
#include <cmath>

namespace transpile::math {

constexpr long double PI = 3.14159265358979323846264338327950288L;

double sinpi(double x) {
    const double turn = std::remainder(x, 2), folded = std::fabs(turn) > 0.5 ? std::copysign(1, turn) - turn : turn;
    return folded == 0 ? std::copysign(0, x) : double(std::sin(PI * folded));
}

double cospi(double x) { return double(std::sin(PI * (0.5L - std::fabs(std::remainder(x, 2))))); }

// Past 25, erfc nears underflow and its asymptotic series has converged.
double erfcx(double x) {
    if (!(x > 25)) return double(std::exp((long double)x * x) * std::erfc((long double)x));
    long double sum = 1, term = 1;
    for (int k = 1; k < 10; ++k) sum += term *= -(2 * k - 1) / (2.0L * x * x);
    return double(sum / (x * std::sqrt(PI)));
}

// Newton's method on log erfc, which is concave, from a point above the root.
double erfcinv(double y) {
    if (y > 1) return -erfcinv(2 - y);
    if (!(y > 0)) return y == 0 ? INFINITY : NAN;
    if (y == 1) return 0;
    long double x = std::sqrt(-std::log((long double)y));
    for (int step = 0; step < 12; ++step) {
        const long double scaled = erfcx(double(x));
        const long double value = x > 25 ? std::log(scaled) - x * x : std::log(std::erfc(x));
        x += (value - std::log((long double)y)) * scaled * std::sqrt(PI) / 2;
    }
    return double(x);
}

double erfinv(double y) {
    if (!(std::fabs(y) < 0.5)) return std::copysign(erfcinv(1 - std::fabs(y)), y);
    long double x = y;
    for (int step = 0; step < 6; ++step) x -= (std::erf(x) - y) * std::exp(x * x) * std::sqrt(PI) / 2;
    return double(x);
}

}  // namespace transpile::math
