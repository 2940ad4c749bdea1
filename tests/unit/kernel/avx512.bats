#!/usr/bin/env bats
# Few machines that run the tests have AVX-512, so its kernels also run on emulated intrinsics.

load ../../support/common

@test "with 16 lanes, every vector kernel agrees with the portable one" {
    grep -qw avx2 /proc/cpuinfo || skip 'needs AVX2'
    make -s -C "$BUILD" emulated-tests EMULATED="$PWD"
    for program in kernel embedding matrix neural; do
        CMOCKA_MESSAGE_OUTPUT=TAP "./$program" >results || { cat results && false; }
        grep -q '^ok .*avx512' results
        run -1 grep 'SKIP.*avx512' results
    done
}
