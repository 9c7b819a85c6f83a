// Package research holds published schemes that are kept for comparison, not for protection.
// Nothing that stores or searches a collection may import the packages under it.
package research
