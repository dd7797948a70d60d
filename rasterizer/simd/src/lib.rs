//! Eight-lane vectors with an AVX2 and a portable form that give the same bits.
