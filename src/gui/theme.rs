//! Colours and fonts, for the light and the dark theme.

use egui::{
    Color32, Context, CornerRadius, FontDefinitions, FontFamily, FontId, Stroke, TextStyle, Theme, Ui, vec2,
};

const CODE_SIZE: f32 = 12.5;
/// The width of a character of code.
pub const CODE_WIDTH: f32 = CODE_SIZE * 0.603;
pub const ROW_HEIGHT: f32 = 18.0;

/// What a piece of text is, which decides its colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Keyword,
    Name,
    Type,
    Register,
    Number,
    Text,
    Good,
    Warning,
    Bad,
}

pub struct Palette {
    /// Behind bars and tabs.
    pub chrome: Color32,
    /// Behind a pane's contents.
    pub paper: Color32,
    /// Cards and buttons, which stand above the paper.
    pub raised: Color32,
    pub border: Color32,
    pub accent: Color32,
    /// In the order of [`Tone`].
    tones: [Color32; 11],
    /// How strongly a hue shows behind text.
    wash: f32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

macro_rules! colours {
    ($($hex:literal),*) => { [$(rgb($hex)),*] };
}

const DARK: Palette = Palette {
    chrome: rgb(0x1b1e26),
    paper: rgb(0x13151b),
    raised: rgb(0x252a35),
    border: rgb(0x323846),
    accent: rgb(0xf2a541),
    tones: colours![
        0xd9dee8, 0x818b9e, 0xc79bf2, 0x7ab8ff, 0x5fd0c0, 0xe8b987, 0xf0a08a, 0xa5d68a, 0x6fcf8a, 0xecc35c,
        0xff7f7f
    ],
    wash: 0.11,
};

const LIGHT: Palette = Palette {
    chrome: rgb(0xeceef2),
    paper: rgb(0xffffff),
    raised: rgb(0xdfe3ea),
    border: rgb(0xc8ced9),
    accent: rgb(0xc56a00),
    tones: colours![
        0x1c212b, 0x636d7e, 0x7c35c4, 0x0b5cc2, 0x00756a, 0x8a5200, 0xb0401e, 0x36730f, 0x14783a, 0x8f6400,
        0xc42424
    ],
    wash: 0.14,
};

/// Neighbours differ most, since they colour neighbouring lines. None is near the accent.
const HUES: [Color32; 7] = colours![0x4a90ff, 0x3fcf6a, 0xe060d0, 0x20c8d8, 0xff6060, 0x9a70ff, 0xa8c830];

impl Palette {
    pub fn of(ui: &Ui) -> &'static Self {
        if ui.visuals().dark_mode { &DARK } else { &LIGHT }
    }

    pub fn tone(&self, tone: Tone) -> Color32 {
        self.tones[tone as usize]
    }

    /// The colour that a source line shares with its instructions.
    pub fn hue(&self, number: u32) -> Color32 {
        HUES[number as usize % HUES.len()]
    }

    /// `colour`, faint enough to lie behind text.
    pub fn washed(&self, colour: Color32) -> Color32 {
        colour.gamma_multiply(self.wash)
    }

    /// Behind what corresponds to the selection.
    pub fn related(&self) -> Color32 {
        DARK.accent.gamma_multiply(self.wash * 1.7)
    }

    pub fn hover(&self) -> Color32 {
        self.tone(Tone::Plain).gamma_multiply(0.06)
    }

    pub fn line(&self) -> Stroke {
        Stroke::new(1.0, self.border)
    }
}

pub fn code_font() -> FontId {
    FontId::monospace(CODE_SIZE)
}

pub fn label_font() -> FontId {
    FontId::proportional(13.5)
}

pub fn install(context: &Context) {
    // The proportional font has no arrows or triangles of its own.
    let mut fonts = FontDefinitions::default();
    fonts.families.entry(FontFamily::Proportional).or_default().push("Hack".into());
    context.set_fonts(fonts);
    for (theme, palette) in [(Theme::Dark, &DARK), (Theme::Light, &LIGHT)] {
        context.style_mut_of(theme, |style| {
            style.text_styles.extend([
                (TextStyle::Body, label_font()),
                (TextStyle::Button, label_font()),
                (TextStyle::Monospace, code_font()),
            ]);
            style.spacing.button_padding = vec2(7.0, 3.0);
            style.spacing.item_spacing = vec2(6.0, 4.0);
            style.interaction.selectable_labels = false;
            style.animation_time = 0.0;
            apply(palette, &mut style.visuals);
        });
    }
}

fn apply(palette: &Palette, visuals: &mut egui::Visuals) {
    (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) =
        (palette.chrome, palette.chrome, palette.paper);
    visuals.window_stroke = palette.line();
    visuals.weak_text_color = Some(palette.tone(Tone::Dim));
    visuals.hyperlink_color = palette.tone(Tone::Name);
    visuals.selection.bg_fill = palette.related();
    visuals.selection.stroke = Stroke::new(1.0, palette.accent);
    // A blinking cursor would keep an idle window drawing.
    visuals.text_cursor.blink = false;
    visuals.text_cursor.stroke.color = palette.accent;
    let widgets = &mut visuals.widgets;
    widgets.noninteractive.bg_stroke = palette.line();
    let fills = [palette.chrome, palette.raised, palette.border, palette.border, palette.border];
    let states = [
        &mut widgets.noninteractive,
        &mut widgets.inactive,
        &mut widgets.hovered,
        &mut widgets.active,
        &mut widgets.open,
    ];
    for (state, fill) in states.into_iter().zip(fills) {
        (state.bg_fill, state.weak_bg_fill) = (fill, fill);
        state.fg_stroke.color = palette.tone(Tone::Plain);
        state.corner_radius = CornerRadius::same(4);
        state.expansion = 0.0;
    }
}
