//! Sampling as Vulkan's chapter on image operations defines it, in f64 and one texel at a time.

use wavesmith::{AddressMode, Border, Compare, Dimension, Filter, ImageLayout, Sampler};

pub type Colour = [f64; 4];

pub struct Texture<'a> {
    pub layout: ImageLayout,
    pub bytes: &'a [u8],
    pub dimension: Dimension,
    pub sampler: Sampler,
}

#[derive(Clone, Copy)]
pub struct Lookup {
    pub coordinates: [f64; 3],
    pub layer: i32,
    pub offset: [i32; 3],
    pub reference: Option<f64>,
}

/// For each face, the directions of its x and its y, and the one out through it.
const FACES: [[[f64; 3]; 3]; 6] = [
    [[0.0, 0.0, -1.0], [0.0, -1.0, 0.0], [1.0, 0.0, 0.0]],
    [[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [-1.0, 0.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
    [[-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, -1.0]],
];

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|axis| a[axis] * b[axis]).sum()
}

fn face_of(direction: [f64; 3]) -> usize {
    (0..6).max_by(|&a, &b| dot(FACES[a][2], direction).total_cmp(&dot(FACES[b][2], direction))).unwrap()
}

fn on_face(face: usize, direction: [f64; 3]) -> [f64; 3] {
    let [across, down, out] = FACES[face].map(|axis| dot(axis, direction));
    [0.5 * across / out + 0.5, 0.5 * down / out + 0.5, 0.0]
}

fn weighted_sum(terms: impl IntoIterator<Item = (f64, Colour)>) -> Colour {
    terms.into_iter().fold([0.0; 4], |sum, (weight, colour)| [0, 1, 2, 3].map(|at| sum[at] + weight * colour[at]))
}

fn wrap(index: i32, size: i32, mode: AddressMode) -> i32 {
    let mirror = |index: i32| if index >= 0 { index } else { -(1 + index) };
    match mode {
        AddressMode::Repeat => index.rem_euclid(size),
        AddressMode::Mirror => size - 1 - mirror(index.rem_euclid(2 * size) - size),
        AddressMode::Clamp => index.clamp(0, size - 1),
        AddressMode::MirrorOnce => mirror(index).min(size - 1),
        _ => index,
    }
}

impl Texture<'_> {
    fn axes(&self) -> usize {
        [1, 2, 3, 2][self.dimension as usize]
    }

    fn texel(&self, lookup: &Lookup, level: u32, layer: u32, at: [i32; 3]) -> Colour {
        let (format, extent) = (self.layout.format, self.layout.level(level).extent);
        let texel = if (0..3).all(|axis| (at[axis] as u32) < extent[axis]) {
            format.decode(&self.bytes[self.layout.offset_of(level, layer, at.map(|index| index as u32)) as usize..])
        } else {
            let (mut bytes, one) = ([0; 16], format.one());
            let (is_white, is_clear) =
                (self.sampler.border == Border::White, self.sampler.border == Border::Transparent);
            let colour = if is_white { one } else { 0 };
            format.encode([colour, colour, colour, if is_clear { 0 } else { one }], &mut bytes);
            format.decode(&bytes)
        };
        let colour = texel.map(|bits| if format.is_integer() { f64::from(bits) } else { f32::from_bits(bits).into() });
        let Some(reference) = lookup.reference else { return colour };
        let passes = match self.sampler.compare {
            Compare::Never => false,
            Compare::Less => reference < colour[0],
            Compare::Equal => reference == colour[0],
            Compare::LessOrEqual => reference <= colour[0],
            Compare::Greater => reference > colour[0],
            Compare::NotEqual => reference != colour[0],
            Compare::GreaterOrEqual => reference >= colour[0],
            Compare::Always => true,
        };
        [f64::from(passes); 4]
    }

    /// A texel of a face, or one step past it.
    fn cube_texel(&self, lookup: &Lookup, level: u32, face: usize, [x, y]: [i32; 2]) -> Colour {
        let size = self.layout.level(level).extent[0] as i32;
        let [inside_x, inside_y] = [x, y].map(|index| index.clamp(0, size - 1));
        if x != inside_x && y != inside_y {
            let three = [[inside_x, y], [x, inside_y], [inside_x, inside_y]];
            return weighted_sum(three.map(|at| (1.0 / 3.0, self.cube_texel(lookup, level, face, at))));
        }
        // Just past the edge, the next face's nearest texel is the neighbour.
        let centre = |index: i32| (f64::from(2 * index + 1) / f64::from(size) - 1.0).clamp(-1.000_001, 1.000_001);
        let direction = [0, 1, 2].map(|axis| dot([centre(x), centre(y), 1.0], FACES[face].map(|side| side[axis])));
        let face = face_of(direction);
        let at = on_face(face, direction).map(|coordinate| (coordinate * f64::from(size)) as i32);
        let cube = lookup.layer.clamp(0, self.layout.layers as i32 / 6 - 1) as u32;
        self.texel(lookup, level, 6 * cube + face as u32, at)
    }

    /// The texels that a filter takes, with x changing fastest, and their weights.
    pub fn footprint(&self, lookup: &Lookup, level: u32, filter: Filter) -> Vec<(f64, Colour)> {
        let extent = self.layout.level(level).extent.map(|size| size as i32);
        let face = (self.dimension == Dimension::Cube).then(|| face_of(lookup.coordinates));
        let coordinates = face.map_or(lookup.coordinates, |face| on_face(face, lookup.coordinates));
        let is_linear = filter == Filter::Linear;
        let corner = |corner: i32| {
            let (mut at, mut weight) = ([0; 3], 1.0);
            for axis in 0..self.axes() {
                let scale = if self.sampler.unnormalised { 1.0 } else { f64::from(extent[axis]) };
                let place =
                    coordinates[axis] * scale + f64::from(lookup.offset[axis]) - if is_linear { 0.5 } else { 0.0 };
                let (step, fraction) = (corner >> axis & 1, if is_linear { place - place.floor() } else { 0.0 });
                weight *= if step == 1 { fraction } else { 1.0 - fraction };
                at[axis] = place.floor() as i32 + step;
                match face {
                    Some(_) if is_linear => {}
                    Some(_) => at[axis] = wrap(at[axis], extent[axis], AddressMode::Clamp),
                    None => at[axis] = wrap(at[axis], extent[axis], self.sampler.address[axis]),
                }
            }
            let layer = lookup.layer.clamp(0, self.layout.layers as i32 - 1) as u32;
            let colour = match face {
                Some(face) => self.cube_texel(lookup, level, face, [at[0], at[1]]),
                None => self.texel(lookup, level, layer, at),
            };
            (weight, colour)
        };
        Vec::from_iter((0..if is_linear { 1 << self.axes() } else { 1 }).map(corner))
    }

    pub fn sample(&self, lookup: &Lookup, level: f64) -> Colour {
        let [bias, least, most] = self.sampler.detail().map(f64::from);
        let detail = if self.sampler.unnormalised { 0.0 } else { (level + bias).clamp(least, most) };
        let filter = if detail <= 0.0 { self.sampler.magnify } else { self.sampler.minify };
        let level = detail.clamp(0.0, f64::from(self.layout.levels - 1));
        let at = |level: f64| weighted_sum(self.footprint(lookup, level as u32, filter));
        match self.sampler.mipmap {
            Filter::Nearest => at((level + 0.5).ceil() - 1.0),
            _ => weighted_sum([(1.0 - level.fract(), at(level.floor())), (level.fract(), at(level.ceil()))]),
        }
    }

    /// The level of detail that two gradients give.
    pub fn level_for(&self, lookup: &Lookup, gradients: [[f64; 3]; 2]) -> f64 {
        const STEP: f64 = 1e-6;
        let length = |mut gradient: [f64; 3]| {
            if self.dimension == Dimension::Cube {
                let (from, face) = (lookup.coordinates, face_of(lookup.coordinates));
                let to = [0, 1, 2].map(|axis| from[axis] + STEP * gradient[axis]);
                gradient = [0, 1, 2].map(|axis| (on_face(face, to)[axis] - on_face(face, from)[axis]) / STEP);
            }
            (0..self.axes())
                .map(|axis| (gradient[axis] * f64::from(self.layout.extent[axis])).powi(2))
                .sum::<f64>()
                .sqrt()
        };
        length(gradients[0]).max(length(gradients[1])).log2()
    }
}
