"""Reading RTSP and HTTP snapshot cameras, whose addresses come from tenants."""
