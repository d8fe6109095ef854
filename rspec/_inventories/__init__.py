"""Making the `scheduling` of a site, and updating it when the site changes."""
