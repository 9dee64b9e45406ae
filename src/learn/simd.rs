//! The inner loops, on the widest registers that the processor is found to have.
//!
//! Sums keep one order and no multiplication is fused, so every processor gives the same bits.

/// Runs `work` as compiled for AVX2, if there is that. It must be marked `#[inline(always)]`, and so
/// must the loops that it calls.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// The smallest and the largest value.
#[inline(always)]
pub fn range(values: &[f32]) -> (f32, f32) {
    // Integers that are ordered as the numbers are: their minimum can be taken in any order.
    let flip = |bits: i32| bits ^ ((bits >> 31) as u32 >> 1) as i32;
    let (mut low, mut high) = (i32::MAX, i32::MIN);
    for value in values {
        let key = flip(value.to_bits() as i32);
        (low, high) = (low.min(key), high.max(key));
    }
    (f32::from_bits(flip(low) as u32), f32::from_bits(flip(high) as u32))
}

/// exp(-gamma d) for each distance d.
pub fn decayed(distances: &[f32], gamma: f32) -> Vec<f32> {
    let mut values = distances.to_vec();
    vectorised(
        #[inline(always)]
        || {
            for value in &mut values {
                *value = decay(gamma * *value);
            }
        },
    );
    values
}

/// e to the power of `-x` for `x` of 0 or more, to a unit or two in the last place, without a call.
#[inline(always)]
fn decay(x: f32) -> f32 {
    /// Adding this leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    const TAYLOR: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let x = if x < 80.0 { x } else { 80.0 };
    let rounded = ROUNDER - x * std::f32::consts::LOG2_E;
    let rest = (ROUNDER - rounded) * std::f32::consts::LN_2 - x;
    let mut series = 1.0 / 5040.0;
    for term in TAYLOR {
        series = series * rest + term;
    }
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// The dot product of two slices of one length.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let mut sums = [0.0; 32];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..32 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// Bytes that are compared in one step.
pub type Block = [u8; 32];

/// The sum of the absolute differences between `row` and each of four others of its length.
pub fn manhattan(row: &[Block], others: [&[Block]; 4]) -> [u32; 4] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { manhattan_avx2(row, others) };
    }
    others.map(|other| manhattan_anywhere(row, other))
}

fn manhattan_anywhere(row: &[Block], other: &[Block]) -> u32 {
    row.as_flattened().iter().zip(other.as_flattened()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn manhattan_avx2(row: &[Block], others: [&[Block]; 4]) -> [u32; 4] {
    use std::arch::x86_64::{__m256i, _mm256_add_epi64, _mm256_sad_epu8, _mm256_setzero_si256};
    use std::mem::transmute;
    // SAFETY: these types are all 32 bytes, of which any pattern is valid.
    let load = |block: &Block| unsafe { transmute::<Block, __m256i>(*block) };
    let total = |sums| unsafe { transmute::<__m256i, [u64; 4]>(sums) }.iter().sum::<u64>() as u32;
    let [a, b, c, d] = others;
    let mut sums = [_mm256_setzero_si256(); 4];
    for ((((own, a), b), c), d) in row.iter().zip(a).zip(b).zip(c).zip(d) {
        let add = |sum, other| _mm256_add_epi64(sum, _mm256_sad_epu8(load(own), load(other)));
        sums = [add(sums[0], a), add(sums[1], b), add(sums[2], c), add(sums[3], d)];
    }
    [total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3])]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn decay_is_the_exponential(x in 0f32..20.0) {
            prop_assert!((f64::from(decay(x)) / f64::from(-x).exp() - 1.0).abs() < 2e-6);
            prop_assert_eq!(decay(0.0), 1.0);
        }

        #[test]
        fn fast_loops_agree_with_plain_ones(rows: [[Block; 3]; 5], values in prop::collection::vec(-9f32..9.0, 1..80)) {
            let others = [1, 2, 3, 4].map(|at| &rows[at][..]);
            prop_assert_eq!(manhattan(&rows[0], others), others.map(|other| manhattan_anywhere(&rows[0], other)));
            let fold = |pick| values.iter().copied().reduce(pick).unwrap();
            prop_assert_eq!(range(&values), (fold(f32::min as fn(f32, f32) -> f32), fold(f32::max)));
            prop_assert!((dot(&values, &values) - values.iter().map(|v| v * v).sum::<f32>()).abs() < 0.01);
        }
    }
}
