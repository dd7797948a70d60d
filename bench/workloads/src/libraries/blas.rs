//! OpenBLAS's product of matrices.

use anyhow::Result;

const ROW_MAJOR: i32 = 101;
const AS_IT_IS: i32 = 111;

type Sgemm =
    unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, f32, *const f32, i32, *const f32, i32, f32, *mut f32, i32);

/// `cblas_sgemm`, which runs on all CPUs.
pub(crate) struct Blas(Sgemm);

impl Blas {
    pub fn load() -> Result<Self> {
        // SAFETY: that is the function's type in the C interface to BLAS.
        Ok(Self(*unsafe { super::load("libopenblas.so.0")?.get("cblas_sgemm") }?))
    }

    /// Multiplies square matrices that are stored by rows.
    pub fn multiply(&self, size: u32, a: &[f32], b: &[f32], product: &mut [f32]) {
        assert_eq!([a.len(), b.len(), product.len()], [(size * size) as usize; 3]);
        let (n, a, b, c) = (size as i32, a.as_ptr(), b.as_ptr(), product.as_mut_ptr());
        // SAFETY: each matrix has `n` rows of `n`.
        unsafe { self.0(ROW_MAJOR, AS_IT_IS, AS_IT_IS, n, n, n, 1.0, a, n, b, n, 0.0, c, n) }
    }
}
