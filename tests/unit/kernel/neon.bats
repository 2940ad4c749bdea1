#!/usr/bin/env bats
# On x86-64, the NEON kernels are cross-compiled and run under QEMU.

load ../../support/common

@test "on Arm, every vector kernel agrees with the portable one" {
    type -P aarch64-linux-gnu-gcc && type -P qemu-aarch64 || skip 'needs gcc-aarch64-linux-gnu and qemu-user'
    make -s -C "$BUILD" arm-tests EMULATED="$PWD"
    for program in *.test; do
        run -0 qemu-aarch64 "./$program"
        [[ $output == ok*neon ]]
    done
}
