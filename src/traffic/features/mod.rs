//! From traces to numbers: CUMUL, the catalogue, the earlier sets and our own profile.
//!
//! A column is named `level.category.index`, and the names depend on nothing but the feature set and
//! the fields that are known. Every extractor therefore works on an empty trace too.

mod bursts;
mod cumul;
mod earlier;
mod groups;
mod packets;
mod profile;
mod row;
mod series;
mod table;

pub use self::cumul::{Cumul, curve};
use self::row::Row;
pub use self::series::quantile;
pub use self::table::{Column, Table};
use super::Trace;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Features {
    /// Ours: positions, bursts and timing at many scales, with sizes and servers where known
    #[value(alias = "best")]
    Profile,
    /// Panchenko and others, 2016: the curve of cumulative bytes
    Cumul,
    /// After Yan and Kaur, 2018: packets, bursts, connections, ports and addresses
    #[value(alias = "catalog", alias = "full", alias = "all")]
    Catalogue,
    /// Liberatore and Levine, 2006: counts of each size
    L,
    /// Herrmann and others, 2009: those counts, damped and scaled
    H,
    /// Panchenko and others, 2011: sizes, bursts and rounded totals
    P,
    /// VNG++ of Dyer and others, 2012: bytes, duration and burst sizes
    #[value(alias = "vng++")]
    Vng,
    /// Wang and Goldberg, 2013: the sequence of directions
    Flsvm,
    /// Feghhi and Leith, 2016: the times of outgoing packets
    Dtw,
    /// k-FP of Hayes and Danezis, 2016: statistics of counts and times
    #[value(alias = "k-fp")]
    Kfp,
    /// Trevisan and others, 2016: connections to each address and host
    T,
}

impl Features {
    pub const EARLIER: [Self; 9] =
        [Self::L, Self::H, Self::P, Self::Vng, Self::Flsvm, Self::Dtw, Self::Cumul, Self::Kfp, Self::T];

    fn extract(self, trace: &Trace, cumul: Cumul, row: &mut Row) {
        match self {
            Self::Profile => profile::extract(trace, row),
            Self::Cumul => cumul.extract(trace, row),
            Self::Catalogue => {
                packets::extract(trace, row);
                bursts::extract(trace, row);
                groups::extract(trace, row);
            }
            Self::L => packets::size_counts(trace, row),
            Self::H => earlier::herrmann(trace, row),
            Self::P => earlier::panchenko(trace, row),
            Self::Vng => earlier::vng(trace, row),
            Self::Flsvm => earlier::directions(trace, row),
            Self::Dtw => earlier::outgoing_times(trace, row),
            Self::Kfp => earlier::kfp(trace, row),
            Self::T => groups::servers(trace, row),
        }
    }
}

#[cfg(test)]
mod tests;
