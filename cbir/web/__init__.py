"""The app. A view is a query string; the server turns it into HTML, and long work runs as jobs beside it."""
