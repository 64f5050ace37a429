"""One seam, request in and response out, with a script, a cassette or the provider behind it."""
