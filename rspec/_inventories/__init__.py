"""Making the `scheduling` of a site, and keeping it in line with the site."""
