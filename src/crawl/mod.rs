//! Many visits: which sites, and in what order.

pub mod site_list;
