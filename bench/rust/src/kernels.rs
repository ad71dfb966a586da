pub fn gemm(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

pub fn gemm_of_rows(a: &[Vec<f64>], b: &[Vec<f64>], c: &mut [Vec<f64>]) {
    let (m, p, n) = (a.len(), b.len(), b[0].len());
    for i in 0..m {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..p {
                sum += a[i][k] * b[k][j];
            }
            c[i][j] = sum;
        }
    }
}

pub fn dense_layer(layer: &Layer, inputs: &[f32], outputs: &mut [f32]) {
    for (input, output) in inputs.chunks_exact(layer.width).zip(outputs.chunks_exact_mut(layer.units)) {
        for (unit, weights) in layer.weights.chunks_exact(layer.width).enumerate() {
            let sum: f32 = weights.iter().zip(input).map(|(w, x)| w * x).sum();
            output[unit] = (sum + layer.biases[unit]).max(0.0);
        }
    }
}

pub fn gram_matrix(x: &Array2<f64>, gram: &mut Array2<f64>) {
    let (samples, features) = x.dim();
    for i in 0..features {
        for j in 0..=i {
            let mut sum = 0.0;
            for s in 0..samples {
                sum += x[[s, i]] * x[[s, j]];
            }
            gram[[i, j]] = sum;
        }
    }
}

pub fn matrix_vector(a: &[f32], x: &[f32], y: &mut [f32]) {
    for (row, y) in a.chunks_exact(x.len()).zip(y) {
        *y = row.iter().zip(x).map(|(a, x)| a * x).sum();
    }
}

pub fn jacobi(h: usize, w: usize, a: &[f32], b: &mut [f32]) {
    for y in 1..h - 1 {
        for x in 1..w - 1 {
            let at = y * w + x;
            b[at] = 0.25 * (a[at - w] + a[at + w] + a[at - 1] + a[at + 1]);
        }
    }
}

pub fn heat(n: usize, a: &[f64], b: &mut [f64]) {
    for z in 1..n - 1 {
        for y in 1..n - 1 {
            for x in 1..n - 1 {
                let at = (z * n + y) * n + x;
                let around = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - n * n] + a[at + n * n];
                b[at] = a[at] + 0.125 * (around - 6.0 * a[at]);
            }
        }
    }
}

pub fn convolution(channels: usize, side: usize, input: &[f32], weights: &[f32], output: &mut [f32]) {
    let inner = side - 2;
    for o in 0..channels {
        for y in 0..inner {
            for x in 0..inner {
                let mut sum = 0.0;
                for c in 0..channels {
                    for dy in 0..3 {
                        for dx in 0..3 {
                            sum += input[(c * side + y + dy) * side + x + dx]
                                * weights[((o * channels + c) * 3 + dy) * 3 + dx];
                        }
                    }
                }
                output[(o * inner + y) * inner + x] = sum;
            }
        }
    }
}

pub fn fir_filter(signal: &[f32], taps: &[f32], output: &mut [f32]) {
    for (out, window) in output.iter_mut().zip(signal.windows(taps.len())) {
        *out = window.iter().zip(taps).fold(0.0, |sum, (x, tap)| sum + x * tap);
    }
}

pub fn distances(n: usize, d: usize, points: &[f32], centers: &[f32], result: &mut [f32]) {
    for i in 0..n {
        let point = &points[i * d..(i + 1) * d];
        for j in 0..n {
            let center = &centers[j * d..(j + 1) * d];
            result[i * n + j] = point.iter().zip(center).map(|(p, c)| (p - c) * (p - c)).sum::<f32>().sqrt();
        }
    }
}

pub fn shortest_paths(n: usize, distance: &mut [u32]) {
    for k in 0..n {
        for i in 0..n {
            for j in 0..n {
                let through = distance[i * n + k] + distance[k * n + j];
                if through < distance[i * n + j] {
                    distance[i * n + j] = through;
                }
            }
        }
    }
}

pub fn lu(n: usize, a: &mut [f64]) {
    for k in 0..n {
        for i in k + 1..n {
            a[i * n + k] /= a[k * n + k];
            for j in k + 1..n {
                a[i * n + j] -= a[i * n + k] * a[k * n + j];
            }
        }
    }
}

pub fn box_blur(h: usize, w: usize, image: &[u8], blurred: &mut [u8]) {
    for y in 1..h - 1 {
        for x in 1..w - 1 {
            let mut sum = 0u32;
            for dy in 0..3 {
                for dx in 0..3 {
                    sum += image[(y + dy - 1) * w + x + dx - 1] as u32;
                }
            }
            blurred[y * w + x] = (sum / 9) as u8;
        }
    }
}

pub fn sobel(h: usize, w: usize, image: &[u8], edges: &mut [u8]) {
    for y in 1..h - 1 {
        for x in 1..w - 1 {
            let (up, at, down) = ((y - 1) * w + x, y * w + x, (y + 1) * w + x);
            let left = image[up - 1] as i32 + 2 * image[at - 1] as i32 + image[down - 1] as i32;
            let right = image[up + 1] as i32 + 2 * image[at + 1] as i32 + image[down + 1] as i32;
            let top = image[up - 1] as i32 + 2 * image[up] as i32 + image[up + 1] as i32;
            let bottom = image[down - 1] as i32 + 2 * image[down] as i32 + image[down + 1] as i32;
            edges[at] = ((right - left).abs() + (bottom - top).abs()).min(255) as u8;
        }
    }
}

pub fn grayscale(rgb: &[u8], gray: &mut [u8]) {
    for (pixel, gray) in rgb.chunks_exact(3).zip(gray) {
        *gray = ((77 * pixel[0] as u32 + 150 * pixel[1] as u32 + 29 * pixel[2] as u32) >> 8) as u8;
    }
}
