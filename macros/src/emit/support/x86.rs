// Text for x86-64: which kernels the processor can run. It needs no `std`.
// The bits are those of Intel's manual: volume 2, CPUID, and volume 1, 14.3 and 15.2.

#[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(target_env = "sgx")))]
mod x86 {
    use super::*;
    use core::arch::x86_64::{__cpuid_count, _xgetbv};
    use core::sync::atomic::{AtomicU8, Ordering};

    // The level of the psABI, as far as kernels use its features.
    pub fn level() -> u8 {
        static LEVEL: AtomicU8 = AtomicU8::new(0);
        if LEVEL.load(Ordering::Relaxed) == 0 {
            LEVEL.store(if cfg!(miri) { 1 } else { unsafe { detect() } }, Ordering::Relaxed);
        }
        LEVEL.load(Ordering::Relaxed)
    }

    unsafe fn detect() -> u8 {
        let has = |register: u32, bits: &[u32]| bits.iter().all(|bit| register >> bit & 1 == 1);
        let basic = unsafe { __cpuid_count(1, 0) }.ecx;
        // SSE3, SSSE3, SSE4.1, SSE4.2, POPCNT
        if !has(basic, &[0, 9, 19, 20, 23]) {
            return 1;
        }
        // FMA, OSXSAVE, AVX, F16C
        if !has(basic, &[12, 27, 28, 29]) || unsafe { __cpuid_count(0, 0) }.eax < 7 {
            return 2;
        }
        let (extended, saved) = unsafe { (__cpuid_count(7, 0).ebx, _xgetbv(0) as u32) };
        // BMI1, AVX2, BMI2; the system saves XMM and YMM
        if !has(extended, &[3, 5, 8]) || !has(saved, &[1, 2]) {
            return 2;
        }
        // AVX-512 F, DQ, CD, BW, VL; the system saves the masks and ZMM
        if has(extended, &[16, 17, 28, 30, 31]) && has(saved, &[5, 6, 7]) { 4 } else { 3 }
    }
}
