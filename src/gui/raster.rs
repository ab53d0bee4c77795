//! Draws egui's triangles on the CPU, so that a picture needs no display and no graphics driver.

use egui::epaint::{ImageData, Primitive, Vertex};
use egui::{Color32, ColorImage, Context, FullOutput, Pos2, RawInput, Rect, TextureId, Ui, Vec2, pos2, vec2};
use rustc_hash::FxHashMap;

/// A window that exists only in memory.
pub struct Offscreen {
    context: Context,
    size: Vec2,
    textures: FxHashMap<TextureId, ColorImage>,
    last: FullOutput,
    frames: u32,
}

impl Offscreen {
    pub fn new(context: Context, size: Vec2) -> Self {
        Self { context, size, textures: FxHashMap::default(), last: FullOutput::default(), frames: 0 }
    }

    /// Runs one frame, after `events`.
    pub fn run(&mut self, events: Vec<egui::Event>, contents: impl FnMut(&mut Ui)) {
        self.frames += 1;
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, self.size));
        let input = RawInput {
            screen_rect,
            events,
            time: Some(f64::from(self.frames) / 60.0),
            ..RawInput::default()
        };
        self.last = self.context.run_ui(input, contents);
        for (id, deltas) in self.last.textures_delta.set.drain() {
            for delta in deltas {
                let ImageData::Color(patch) = &delta.image;
                match (delta.pos, self.textures.get_mut(&id)) {
                    (Some(corner), Some(texture)) => paste(texture, patch, corner),
                    _ => drop(self.textures.insert(id, ColorImage::clone(patch))),
                }
            }
        }
        self.last.textures_delta.clear();
    }

    /// The last frame as triangles, which is where a real window's own work ends.
    pub fn tessellate(&mut self) -> Vec<egui::ClippedPrimitive> {
        self.context.tessellate(std::mem::take(&mut self.last.shapes), 1.0)
    }

    /// The last frame as a PNG file.
    pub fn png(&mut self) -> Result<Vec<u8>, png::EncodingError> {
        let mut image = ColorImage::filled([self.size.x as usize, self.size.y as usize], Color32::BLACK);
        let screen = Rect::from_min_size(Pos2::ZERO, self.size);
        for clipped in self.tessellate() {
            let Primitive::Mesh(mesh) = clipped.primitive else { continue };
            let Some(texture) = self.textures.get(&mesh.texture_id) else { continue };
            for corners in mesh.triangles() {
                let corners = corners.map(|index| mesh.vertices[index as usize]);
                fill(&mut image, clipped.clip_rect.intersect(screen), corners, texture);
            }
        }
        let rgb: Vec<u8> =
            image.pixels().iter().flat_map(|pixel| [pixel.r(), pixel.g(), pixel.b()]).collect();
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, image.width() as u32, image.height() as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&rgb)?;
        Ok(bytes)
    }
}

fn paste(texture: &mut ColorImage, patch: &ColorImage, [left, top]: [usize; 2]) {
    let width = texture.width();
    let rows = texture.pixels_mut().chunks_mut(width).skip(top);
    for (row, source) in rows.zip(patch.pixels().chunks(patch.width().max(1))) {
        row[left..left + source.len()].copy_from_slice(source);
    }
}

fn fill(image: &mut ColorImage, clip: Rect, mut corners: [Vertex; 3], texture: &ColorImage) {
    // In double precision, two triangles agree exactly on which side of a shared edge a pixel lies.
    let side = |a: Pos2, b: Pos2, point: Pos2| {
        f64::from(b.x - a.x) * (f64::from(point.y) - f64::from(a.y))
            - f64::from(b.y - a.y) * (f64::from(point.x) - f64::from(a.x))
    };
    let area = side(corners[0].pos, corners[1].pos, corners[2].pos);
    if area < 0.0 {
        corners.swap(1, 2);
    }
    let [a, b, c] = corners.map(|corner| corner.pos);
    let edges = [(b, c), (c, a), (a, b)];
    // A pixel exactly on an edge belongs to the triangle below it or to its right.
    let owns_edge = edges.map(|(from, to)| to.y < from.y || (to.y == from.y && to.x > from.x));
    let bounds = Rect::from_points(&[a, b, c]).expand(0.5).intersect(clip);
    let is_flat = corners.iter().all(|corner| (corner.color, corner.uv) == (corners[0].color, corners[0].uv));
    let flat = is_flat.then(|| shade(&corners, [1.0, 0.0, 0.0], texture));
    let width = image.width();
    let pixels = image.pixels_mut();
    for y in bounds.top().round() as usize..bounds.bottom().round() as usize {
        for x in bounds.left().round() as usize..bounds.right().round() as usize {
            let sides = edges.map(|(from, to)| side(from, to, pos2(x as f32 + 0.5, y as f32 + 0.5)));
            if (0..3).all(|edge| sides[edge] > 0.0 || (sides[edge] == 0.0 && owns_edge[edge] && area != 0.0))
            {
                let colour = flat.unwrap_or_else(|| {
                    shade(&corners, sides.map(|side| (side / area.abs()) as f32), texture)
                });
                pixels[y * width + x] = pixels[y * width + x].blend(colour);
            }
        }
    }
}

/// The vertex colour times the texture, both interpolated.
fn shade(corners: &[Vertex; 3], weights: [f32; 3], texture: &ColorImage) -> Color32 {
    let uv = (0..3).fold(Vec2::ZERO, |sum, corner| sum + corners[corner].uv.to_vec2() * weights[corner]);
    let point =
        (uv * vec2(texture.width() as f32, texture.height() as f32) - Vec2::splat(0.5)).max(Vec2::ZERO);
    let texel = |right: usize, down: usize| {
        texture[(
            (point.x as usize + right).min(texture.width() - 1),
            (point.y as usize + down).min(texture.height() - 1),
        )]
    };
    let row = |down: usize| texel(0, down).lerp_to_gamma(texel(1, down), point.x.fract());
    let [red, green, blue, alpha] = [0, 1, 2, 3].map(|channel| {
        (0..3).map(|corner| f32::from(corners[corner].color[channel]) * weights[corner]).sum::<f32>().round()
            as u8
    });
    Color32::from_rgba_premultiplied(red, green, blue, alpha) * row(0).lerp_to_gamma(row(1), point.y.fract())
}
