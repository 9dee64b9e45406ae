//! Shows results to people: pages, tables, plots and files. Knows nothing of the subject.
//!
//! Every string given to this module is taken to be hostile, and stays text in whatever it becomes:
//! no markup in HTML or SVG, no formula in CSV, no escape code in a terminal. The one way round that
//! is [`Html::trusted`].
//!
//! ```
//! use trackhound::render::{Bars, Cell, Figure, Html, Page, Plot, Table};
//!
//! let mut table = Table::new(["fruit", "weight_in_grams"]);
//! table.push([Cell::code("<pear>"), 180.into()]).detail(Html::paragraph("Ripe."));
//! let page = Page::new("Harvest")
//!     .lead(Html::figures([Figure::new(1, "fruit picked")]))
//!     .section("Weights", Bars::new("Grams").bar("<pear>", 180.0).html() + table.html())
//!     .render();
//! assert!(!page.contains("<pear>"));
//! ```

mod file;
mod format;
mod html;
mod page;
mod plot;
mod table;
mod text;

pub use file::{write_atomically, write_atomically_with};
pub use format::{Format, write_json};
pub use html::{Figure, Html, Tone};
pub use page::Page;
pub use plot::{Bars, Chart, HeatMap, Hub, Network, Plot, Point};
pub use table::{Cell, Table, append_csv, write_csv};
pub use text::{counted, escape, terminal_line, terminal_text, thousands};
