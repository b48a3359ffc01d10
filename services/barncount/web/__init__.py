"""The farm's web page. It holds no secret and no data: each request calls the API with its key."""
