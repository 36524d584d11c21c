/* A library whose hot function is in the namespace SPACE. */
#include "spin.h"

namespace SPACE
{
template <typename Number> OWN_FRAME void work(Number seconds)
{
    SPIN(seconds);
}
} // namespace SPACE

extern "C" OWN_FRAME void enter(double seconds)
{
    SPACE::work(seconds);
}
