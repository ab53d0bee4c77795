//! Random clicks and keys, which must never crash the window or one of its jobs.
//!
//! `MONKEY_STEPS` makes the run longer.

use egui::{Event, Key, Modifiers, pos2};

use super::{Window, shapes};
use crate::support::Random;

const PLAIN: [Key; 16] = {
    use Key::*;
    [
        ArrowUp,
        ArrowDown,
        ArrowLeft,
        ArrowRight,
        PageDown,
        Home,
        End,
        Enter,
        Space,
        F,
        F6,
        Minus,
        Plus,
        OpenBracket,
        CloseBracket,
        Escape,
    ]
};
const WITH_ALT: [Key; 14] = {
    use Key::*;
    [S, A, G, C, W, T, R, Y, F, B, I, D, ArrowLeft, ArrowRight]
};
const WITH_CTRL: [Key; 8] = [Key::A, Key::F, Key::K, Key::M, Key::P, Key::R, Key::W, Key::PageDown];

#[test]
fn nothing_that_a_user_does_is_a_crash() {
    let steps = std::env::var("MONKEY_STEPS").map_or(100, |steps| steps.parse().unwrap());
    for (workshop, file) in [(shapes("-O2"), "shapes"), (super::tart::program(), "main")] {
        let (mut window, mut random) = (Window::open(&workshop, file, "main"), Random(steps));
        for step in 0..steps {
            match random.below(8) {
                0 => window.press(Modifiers::ALT, WITH_ALT[random.below(WITH_ALT.len())]),
                1 => window.press(Modifiers::COMMAND, WITH_CTRL[random.below(WITH_CTRL.len())]),
                2 => window.0.event(Event::Text(["e", "a", ":9", "é"][random.below(4)].into())),
                3 | 4 => window.key(PLAIN[random.below(PLAIN.len())]),
                _ => {
                    let place = pos2(random.below(1800) as f32, 50.0 + random.below(1200) as f32);
                    // These open the desktop's file dialog.
                    let asks_for_a_file = |node: egui_kittest::Node<'_>| {
                        let label = super::label_of(&node);
                        (label.ends_with('…') || label == "Export") && node.rect().expand(8.0).contains(place)
                    };
                    if !window.nodes().any(asks_for_a_file) {
                        window.click_at(place);
                    }
                }
            }
            assert!(!window.shows("which is a bug"), "{file}, step {step}: {:#?}", window.labels());
        }
    }
}
