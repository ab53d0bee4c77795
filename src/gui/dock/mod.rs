//! The arrangement of panes: groups of tabs in a tree of splits.

mod paint;

use serde::{Deserialize, Serialize};

use super::panes::Pane;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dock {
    root: Tile,
    /// A pane whose group fills the window for now.
    #[serde(skip)]
    maximised: Option<Pane>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Tile {
    Tabs {
        panes: Vec<Pane>,
        active: Pane,
    },
    /// `share` is the part of the room that the first half takes.
    Split {
        side_by_side: bool,
        share: f32,
        halves: Box<[Tile; 2]>,
    },
}

/// Where a pane goes, relative to a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Among,
    Left,
    Right,
    Above,
    Below,
}

impl Default for Dock {
    fn default() -> Self {
        use Pane::*;
        let left = Tile::split(
            false,
            0.56,
            Tile::tabs(&[Source]),
            Tile::tabs(&[Details, Ast, Dwarf, Type, Sync, Findings]),
        );
        let right = Tile::split(false, 0.46, Tile::tabs(&[Code, Bytes, Diff]), Tile::tabs(&[Cfg, Roots]));
        Self { root: Tile::split(true, 0.48, left, right), maximised: None }
    }
}

impl Dock {
    /// The pane on top in each group that can be seen.
    pub fn visible(&self) -> Vec<Pane> {
        let mut panes = Vec::new();
        self.root.visit_groups(&mut |group, active| {
            if self.maximised.is_none_or(|pane| group.contains(&pane)) {
                panes.push(active);
            }
        });
        panes
    }

    /// Brings a pane to the front. One that was closed joins the group of `beside`.
    pub fn show(&mut self, pane: Pane, beside: Option<Pane>) {
        if self.root.group_of(pane).is_none() {
            let visible = self.visible();
            let neighbour = beside.filter(|other| visible.contains(other)).or(visible.first().copied());
            self.place(pane, Side::Among, neighbour.unwrap_or(pane));
        }
        if let Some(Tile::Tabs { panes, active }) = self.root.group_of(pane) {
            *active = pane;
            self.maximised = self.maximised.filter(|other| panes.contains(other));
        }
    }

    /// Shows a pane and gives it most of the room.
    pub fn feature(&mut self, pane: Pane) {
        self.show(pane, None);
        let mut tile = &mut self.root;
        while let Tile::Split { share, halves, side_by_side } = tile {
            let is_first = halves[0].group_of(pane).is_some();
            let most = if *side_by_side { 0.6 } else { 0.7 };
            *share = if is_first { share.max(most) } else { share.min(1.0 - most) };
            tile = &mut halves[usize::from(!is_first)];
        }
    }

    pub fn toggle_maximised(&mut self, pane: Pane) {
        self.maximised = self.maximised.xor(Some(pane));
    }

    /// The last pane stays.
    pub fn close(&mut self, pane: Pane) {
        self.maximised = None;
        if let Some(root) = self.root.clone().without(pane) {
            self.root = root;
        }
    }

    /// Moves `pane` to a side of the group that holds `anchor`.
    pub fn place(&mut self, pane: Pane, side: Side, anchor: Pane) {
        let Some(Tile::Tabs { panes, .. }) = self.root.group_of(anchor) else { return };
        let Some(&anchor) = panes.iter().find(|&&other| other != pane) else { return };
        self.close(pane);
        let Some(group) = self.root.group_of(anchor) else { return };
        let (old, new) = (group.clone(), Tile::tabs(&[pane]));
        match (side, &mut *group) {
            (Side::Among, Tile::Tabs { panes, active }) => {
                panes.push(pane);
                *active = pane;
            }
            (Side::Left | Side::Above, _) => *group = Tile::split(side == Side::Left, 0.5, new, old),
            _ => *group = Tile::split(side == Side::Right, 0.5, old, new),
        }
    }
}

impl Tile {
    fn tabs(panes: &[Pane]) -> Self {
        Self::Tabs { panes: panes.to_vec(), active: panes[0] }
    }

    fn split(side_by_side: bool, share: f32, first: Self, second: Self) -> Self {
        Self::Split { side_by_side, share, halves: Box::new([first, second]) }
    }

    fn visit_groups(&self, visit: &mut impl FnMut(&[Pane], Pane)) {
        match self {
            Self::Tabs { panes, active } => visit(panes, *active),
            Self::Split { halves, .. } => halves.iter().for_each(|half| half.visit_groups(visit)),
        }
    }

    fn group_of(&mut self, pane: Pane) -> Option<&mut Self> {
        match self {
            Self::Tabs { panes, .. } => panes.contains(&pane).then_some(self),
            Self::Split { halves, .. } => halves.iter_mut().find_map(|half| half.group_of(pane)),
        }
    }

    fn without(self, pane: Pane) -> Option<Self> {
        match self {
            Self::Tabs { mut panes, active } => {
                panes.retain(|&other| other != pane);
                let active = if active == pane { *panes.first()? } else { active };
                Some(Self::Tabs { panes, active })
            }
            Self::Split { side_by_side, share, halves } => match halves.map(|half| half.without(pane)) {
                [Some(first), Some(second)] => Some(Self::split(side_by_side, share, first, second)),
                [first, second] => first.or(second),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panes_move_close_and_come_back() {
        let mut dock = Dock::default();
        dock.place(Pane::Roots, Side::Left, Pane::Roots);
        assert_eq!(dock.visible(), [Pane::Source, Pane::Details, Pane::Code, Pane::Roots, Pane::Cfg]);
        dock.close(Pane::Source);
        dock.show(Pane::Source, Some(Pane::Cfg));
        assert_eq!(dock.visible(), [Pane::Details, Pane::Code, Pane::Roots, Pane::Source]);
        Pane::ALL.into_iter().for_each(|pane| dock.close(pane));
        assert_eq!(dock.visible().len(), 1);
    }
}
