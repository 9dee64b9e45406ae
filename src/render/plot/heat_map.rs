//! A grid shaded by value, from nothing at zero to full colour at the largest.

use super::{Anchor, CARD, Canvas, INK, LABEL_CHARS, LINE, MUTED, Plot, SERIES, brief, room_for, shortened};

/// The side of the grid, unless that would make cells too large or too small.
const GRID_SIDE: f64 = 500.0;
const LABEL_HEIGHT: f64 = 14.0;
/// Cells of this side or more have their value written in them.
const ROOMY_CELL: f64 = 40.0;
const SCALE_STEPS: usize = 10;

/// Each cell above zero is an element of the drawing, so keep to about 100 rows and columns.
pub struct HeatMap {
    title: String,
    rows: (String, Vec<String>),
    columns: (String, Vec<String>),
    /// Row, column and value of the cells above zero.
    cells: Vec<(usize, usize, f64)>,
}

impl HeatMap {
    /// `rows` and `columns` each give what they stand for and their names; `value` takes a row and a column.
    pub fn new(
        title: &str,
        rows: (&str, Vec<String>),
        columns: (&str, Vec<String>),
        value: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let places = (0..rows.1.len()).flat_map(|row| (0..columns.1.len()).map(move |column| (row, column)));
        let cells = places.map(|(row, column)| (row, column, value(row, column)));
        let cells = cells.filter(|&(.., value)| value > 0.0 && value.is_finite()).collect();
        Self {
            title: title.into(),
            rows: (rows.0.into(), rows.1),
            columns: (columns.0.into(), columns.1),
            cells,
        }
    }
}

impl Plot for HeatMap {
    fn title(&self) -> &str {
        &self.title
    }

    fn svg(&self) -> String {
        let ((row_title, rows), (column_title, columns)) = (&self.rows, &self.columns);
        let side = (GRID_SIDE / rows.len().max(columns.len()) as f64).clamp(4.0, 52.0).floor();
        let (left, top) = (24.0 + room_for(rows), 24.0 + room_for(columns));
        let (width, height) = (side * columns.len() as f64, side * rows.len() as f64);
        let middle = |index: usize| (index as f64 + 0.5) * side;
        let largest = self.cells.iter().map(|cell| cell.2).reduce(f64::max).unwrap_or(1.0);
        let shade = |share: f64| format!("fill:{};fill-opacity:{:.2}", SERIES[0], 0.04 + 0.96 * share);

        let mut canvas = Canvas::default();
        canvas.upright_label((10.0, top + height / 2.0), Anchor::Middle, MUTED, row_title);
        canvas.label((left + width / 2.0, 10.0), Anchor::Middle, MUTED, column_title);
        let every = (LABEL_HEIGHT / side).ceil() as usize;
        for (row, name) in rows.iter().enumerate().step_by(every) {
            canvas.label((left - 6.0, top + middle(row)), Anchor::End, INK, &shortened(name, LABEL_CHARS));
        }
        for (column, name) in columns.iter().enumerate().step_by(every) {
            let name = shortened(name, LABEL_CHARS);
            canvas.upright_label((left + middle(column), top - 6.0), Anchor::Start, INK, &name);
        }
        canvas.rectangle((left, top), (width, height), &format!("fill:none;stroke:{LINE}"), "");
        for &(row, column, value) in &self.cells {
            let corner = (left + column as f64 * side, top + row as f64 * side);
            let tip = format!("{} → {}: {}", rows[row], columns[column], brief(value));
            canvas.rectangle(corner, (side, side), &shade(value / largest), &tip);
            if side >= ROOMY_CELL {
                let colour = if value / largest > 0.7 { CARD } else { INK };
                let rounded = brief((value * 100.0).round() / 100.0);
                canvas.label((left + middle(column), top + middle(row)), Anchor::Middle, colour, &rounded);
            }
        }

        let (scale_y, scale_end) = (top + height + 20.0, left + 14.0 * SCALE_STEPS as f64);
        for step in 0..SCALE_STEPS {
            let share = (step as f64 + 0.5) / SCALE_STEPS as f64;
            let corner = (left + 14.0 * step as f64, scale_y - 5.0);
            canvas.rectangle(corner, (14.0, 10.0), &shade(share), &brief(share * largest));
        }
        canvas.label((left - 6.0, scale_y), Anchor::End, MUTED, "0");
        canvas.label((scale_end + 6.0, scale_y), Anchor::Start, MUTED, &brief(largest));
        let right = (left + width + 8.0).max(scale_end + room_for([brief(largest)])).max(super::WIDTH);
        canvas.finish(&self.title, right, scale_y + 12.0)
    }
}
