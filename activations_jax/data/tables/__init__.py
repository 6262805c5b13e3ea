"""Tables: from a file or a DataFrame to columns, and from columns to features."""
