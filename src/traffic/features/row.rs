//! Collects one trace's features. Most are zero, so only the others are kept.

use std::fmt::Display;

#[derive(Default)]
pub struct Row {
    /// Columns and their values.
    pub values: Vec<(u32, f32)>,
    /// Values whose column is named after something in the trace: a category, such a name, a value.
    pub words: Vec<(&'static str, String, f32)>,
    /// Each category and its number of columns, if they were asked for.
    pub layout: Option<Vec<(String, usize)>>,
    width: usize,
}

impl Row {
    pub fn describing() -> Self {
        Self { layout: Some(Vec::new()), ..Self::default() }
    }

    /// A category of `width` columns; `values` is cut to that, or padded with zeros.
    pub fn put(&mut self, category: impl Display, width: usize, values: impl IntoIterator<Item = f64>) {
        let columns = (self.width as u32..).zip(values.into_iter().take(width).map(|value| value as f32));
        self.values.extend(columns.filter(|(_, value)| *value != 0.0 && value.is_finite()));
        self.width += width;
        if let Some(layout) = &mut self.layout {
            layout.push((category.to_string(), width));
        }
    }

    /// A category with a column for each value, of which every trace has as many.
    pub fn all(&mut self, category: impl Display, values: impl AsRef<[f64]>) {
        self.put(category, values.as_ref().len(), values.as_ref().iter().copied());
    }
}
