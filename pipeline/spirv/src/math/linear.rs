//! Vectors and matrices. A matrix is its columns, one after the other.

use swrast_ir::{Builder, Value, Values};

/// Writes sums of products, fused or not.
#[derive(Clone, Copy)]
pub struct Linear<'a> {
    pub b: &'a Builder,
    pub fused: bool,
}

impl Linear<'_> {
    /// `x * y + z`.
    pub fn multiply_add(self, x: Value, y: Value, z: Value) -> Value {
        if self.fused { self.b.fma(x, y, z) } else { self.b.fadd(self.b.fmul(x, y), z) }
    }

    /// The sum of `count` products, which is at least one.
    fn sum_of_products(self, count: usize, factors: impl Fn(usize) -> (Value, Value)) -> Value {
        let (x, y) = factors(0);
        (1..count).map(factors).fold(self.b.fmul(x, y), |sum, (x, y)| self.multiply_add(x, y, sum))
    }

    pub fn dot(self, x: &[Value], y: &[Value]) -> Value {
        self.sum_of_products(x.len(), |index| (x[index], y[index]))
    }

    /// The product of a matrix with `inner` columns and one with `inner` rows.
    pub fn product(self, left: &[Value], right: &[Value], inner: usize) -> Values {
        let rows = left.len() / inner;
        let element = |column: &[Value], row| self.sum_of_products(inner, |k| (left[k * rows + row], column[k]));
        right.chunks_exact(inner).flat_map(|column| (0..rows).map(move |row| element(column, row))).collect()
    }

    pub fn length(self, x: &[Value]) -> Value {
        if let &[x] = x { self.b.fabs(x) } else { self.b.sqrt(self.dot(x, x)) }
    }

    pub fn normalize(self, x: &[Value]) -> Values {
        let length = self.length(x);
        if let &[x] = x {
            return [self.b.fdiv(x, length)].into_iter().collect();
        }
        let scale = self.b.fdiv(1.0, length);
        x.iter().map(|&x| self.b.fmul(x, scale)).collect()
    }

    /// `w * x - y * z`. It is never fused, so that equal products cancel exactly.
    fn difference_of_products(self, w: Value, x: Value, y: Value, z: Value) -> Value {
        self.b.fsub(self.b.fmul(w, x), self.b.fmul(y, z))
    }

    pub fn cross(self, x: &[Value], y: &[Value]) -> Values {
        [(1, 2), (2, 0), (0, 1)].into_iter().map(|(i, j)| self.difference_of_products(x[i], y[j], y[i], x[j])).collect()
    }

    pub fn reflect(self, incident: &[Value], normal: &[Value]) -> Values {
        let scale = self.b.fmul(self.dot(normal, incident), -2.0);
        incident.iter().zip(normal).map(|(&i, &n)| self.multiply_add(scale, n, i)).collect()
    }

    pub fn refract(self, incident: &[Value], normal: &[Value], eta: Value) -> Values {
        let b = self.b;
        let cosine = self.dot(normal, incident);
        let k = b.fsub(1.0, b.fmul(b.fmul(eta, eta), b.fsub(1.0, b.fmul(cosine, cosine))));
        let scale = b.fneg(self.multiply_add(eta, cosine, b.sqrt(k)));
        let refracted = |(&i, &n)| b.select(b.flt(k, 0.0), 0.0, self.multiply_add(scale, n, b.fmul(eta, i)));
        incident.iter().zip(normal).map(refracted).collect()
    }

    /// The determinant of a square matrix, by expansion along its first column. The IR shares the repeated minors.
    pub fn determinant(self, matrix: &[Value]) -> Value {
        match *matrix {
            [only] => only,
            [w, y, z, x] => self.difference_of_products(w, x, y, z),
            _ => self.sum_of_products(matrix.len().isqrt(), |row| (matrix[row], self.cofactor(matrix, 0, row))),
        }
    }

    fn cofactor(self, matrix: &[Value], column: usize, row: usize) -> Value {
        let size = matrix.len().isqrt();
        let kept = (0..matrix.len()).filter(|index| index / size != column && index % size != row);
        let minor = self.determinant(&kept.map(|index| matrix[index]).collect::<Vec<_>>());
        if (column + row) % 2 == 1 { self.b.fneg(minor) } else { minor }
    }

    pub fn inverse(self, matrix: &[Value]) -> Values {
        let size = matrix.len().isqrt();
        let scale = self.b.fdiv(1.0, self.determinant(matrix));
        (0..matrix.len()).map(|index| self.b.fmul(self.cofactor(matrix, index % size, index / size), scale)).collect()
    }
}
