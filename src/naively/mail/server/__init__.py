"""`naively mail serve`: a filter that stays loaded, behind the protocol of spamd."""
