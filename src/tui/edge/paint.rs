//! Turns the difference between two frames into few bytes, since each may have to cross a slow link.

use std::fmt::Write;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier};

use crate::tui::look::{SIXTEEN, width};

const ATTRIBUTES: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];
const SEEN_ON_A_SPACE: Modifier = Modifier::UNDERLINED.union(Modifier::REVERSED).union(Modifier::CROSSED_OUT);
/// Up to this many cells, writing them again is no longer than a move over them.
const SHORT_GAP: usize = 4;
const LONG_BLANK: usize = 10;
/// A frame this large may arrive in pieces, so the terminal is asked to show it all at once.
const SYNCHRONISED_FROM: usize = 256;

/// Knows what the terminal shows.
#[derive(Default)]
pub struct Painter {
    shown: Buffer,
    cursor: Option<Position>,
    /// Where the next character would go, if that is certain.
    at: Option<(usize, usize)>,
    pen: Pen,
    bytes: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Pen {
    fg: Color,
    bg: Color,
    modifier: Modifier,
}

impl Pen {
    fn of(cell: &Cell) -> Self {
        Self { fg: cell.fg, bg: cell.bg, modifier: cell.modifier }
    }

    /// Whether the cell would look as it should if written with this pen.
    fn suits(self, cell: &Cell) -> bool {
        let is_blank = || cell.symbol() == " " && !(cell.modifier | self.modifier).intersects(SEEN_ON_A_SPACE);
        self == Self::of(cell) || (self.bg == cell.bg && is_blank())
    }
}

fn look_alike(a: &Cell, b: &Cell) -> bool {
    a.symbol() == b.symbol() && Pen::of(a).suits(b)
}

fn is_erased(cell: &Cell) -> bool {
    look_alike(&Cell::EMPTY, cell)
}

impl Painter {
    /// The bytes that make the terminal show `frame`; none if it does already. `frame` is left as scratch.
    pub fn paint(&mut self, frame: &mut Buffer, cursor: Option<Position>) -> String {
        if self.shown.area != frame.area {
            *self =
                Self { shown: Buffer::empty(frame.area), bytes: "\x1b[m\x1b[2J\x1b[?25l".into(), ..Self::default() };
        }
        let shown = std::mem::take(&mut self.shown);
        let columns = usize::from(frame.area.width).max(1);
        for (y, (old, new)) in shown.content.chunks(columns).zip(frame.content.chunks(columns)).enumerate() {
            self.row(y, old, new);
        }
        self.shown = std::mem::replace(frame, shown);
        if let Some(cursor) = cursor {
            self.go(cursor.x.into(), cursor.y.into());
        }
        if self.cursor.is_some() != cursor.is_some() {
            self.bytes.push_str(if cursor.is_some() { "\x1b[?25h" } else { "\x1b[?25l" });
        }
        self.cursor = cursor;
        let bytes = std::mem::take(&mut self.bytes);
        if bytes.len() < SYNCHRONISED_FROM { bytes } else { format!("\x1b[?2026h{bytes}\x1b[?2026l") }
    }

    fn row(&mut self, y: usize, old: &[Cell], new: &[Cell]) {
        // Writing over half of a wide character spoils its other half.
        let (mut x, mut spoiled_up_to) = (0, 0);
        while x < new.len() {
            let mut cells = width(new[x].symbol()).max(1);
            if x >= spoiled_up_to && look_alike(&old[x], &new[x]) {
                x += cells;
                continue;
            }
            self.approach(x, y, new);
            if !self.pen.suits(&new[x]) {
                self.take_pen(Pen::of(&new[x]));
            }
            let blank = new[x..].iter().take_while(|cell| is_erased(cell)).count();
            let stale = (0..blank).rfind(|offset| !is_erased(&old[x + offset])).map_or(0, |offset| offset + 1);
            if stale >= LONG_BLANK {
                cells = stale;
                write!(self.bytes, "\x1b[{stale}X").ok();
            } else {
                let symbol = new[x].symbol();
                self.bytes.push_str(symbol);
                // Terminals disagree on the width of emoji and of joined characters.
                self.at = (symbol.len() < 4 && x + cells < new.len()).then_some((x + cells, y));
            }
            x += cells;
            spoiled_up_to = old.get(x - 1).map_or(0, |last| x - 1 + width(last.symbol()));
        }
    }

    fn approach(&mut self, x: usize, y: usize, row: &[Cell]) {
        let gap = self.at.filter(|at| at.1 == y && at.0 < x).map(|at| &row[at.0..x]);
        match gap.filter(|gap| {
            gap.len() <= SHORT_GAP && gap.iter().all(|cell| cell.symbol().len() == 1 && self.pen.suits(cell))
        }) {
            Some(gap) => {
                self.bytes.extend(gap.iter().map(Cell::symbol));
                self.at = Some((x, y));
            }
            None => self.go(x, y),
        }
    }

    fn go(&mut self, x: usize, y: usize) {
        match self.at.replace((x, y)) {
            Some(at) if at == (x, y) => Ok(()),
            Some(at) if at.1 == y => write!(self.bytes, "\x1b[{}G", x + 1),
            _ => write!(self.bytes, "\x1b[{};{}H", y + 1, x + 1),
        }
        .ok();
    }

    fn take_pen(&mut self, pen: Pen) {
        let mut codes = Vec::new();
        if pen == Pen::default() || !pen.modifier.contains(self.pen.modifier) {
            self.pen = Pen::default();
            codes.push("0".into());
        }
        let added = ATTRIBUTES.iter().filter(|(modifier, _)| (pen.modifier - self.pen.modifier).contains(*modifier));
        codes.extend(added.map(|(_, code)| code.to_string()));
        codes.extend((pen.fg != self.pen.fg).then(|| colour_code(pen.fg, 30)));
        codes.extend((pen.bg != self.pen.bg).then(|| colour_code(pen.bg, 40)));
        self.pen = pen;
        if !codes.is_empty() {
            write!(self.bytes, "\x1b[{}m", codes.join(";")).ok();
        }
    }
}

/// `base` is 30 for letters and 40 for what is behind them.
fn colour_code(colour: Color, base: usize) -> String {
    match (colour, SIXTEEN.iter().position(|(named, _)| *named == colour)) {
        (Color::Rgb(r, g, b), _) => format!("{};2;{r};{g};{b}", base + 8),
        (Color::Indexed(index), _) => format!("{};5;{index}", base + 8),
        (_, Some(number @ ..8)) => (base + number).to_string(),
        (_, Some(number)) => (base + 60 + number - 8).to_string(),
        (_, None) => (base + 9).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use ratatui::layout::Rect;
    use ratatui::style::Style;

    use super::*;

    const STYLES: [Style; 4] =
        [Style::new(), Style::new().red().bold(), Style::new().bg(Color::Indexed(22)), Style::new().reversed()];

    fn frame(pieces: &[(String, usize)]) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, 30, 2));
        for (y, row) in (0..2).zip(pieces.chunks(4)) {
            row.iter().fold(0, |x, (text, style)| buffer.set_stringn(x, y, text, 30, STYLES[*style]).0);
        }
        buffer
    }

    fn shown(frames: &[Vec<(String, usize)>]) -> Vec<String> {
        let mut terminal = vt100::Parser::new(2.try_into().unwrap(), 30.try_into().unwrap(), 0);
        let mut painter = Painter::default();
        frames.iter().for_each(|pieces| terminal.process(painter.paint(&mut frame(pieces), None).as_bytes()));
        assert_eq!(painter.paint(&mut frame(frames.last().unwrap()), None), "", "an unchanged frame costs nothing");
        let cells = (0..60)
            .map(|at| terminal.screen().cell(at / 30, at % 30).unwrap())
            .filter(|cell| !cell.is_wide_continuation());
        let look = |cell: &vt100::Cell| {
            let text = cell.contents().trim().to_owned();
            let ink = (!text.is_empty()).then(|| (cell.fgcolor(), cell.bold()));
            format!("{text} {ink:?} {:?} {}", cell.bgcolor(), cell.inverse())
        };
        cells.map(look).collect()
    }

    proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        #[test]
        fn painting_changes_ends_where_painting_afresh_does(
            frames in prop::collection::vec(prop::collection::vec(("[ab 日─👍]{0,9}| {12}", 0..4usize), 0..8), 2..5),
        ) {
            prop_assert_eq!(shown(&frames), shown(&frames[frames.len() - 1..]));
        }
    }
}
