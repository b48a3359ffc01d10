"""An installation's settings, from BARNCOUNT_* variables. docs/running.md describes each."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import cv2
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from barncount.client.wire import is_loopback
from barncount.common.errors import SettingsError


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _origin(url: str) -> str:
    if not re.fullmatch(r"https?://[^/?#@\s]+/?", url):
        raise ValueError("write it as https://barns.example.com, without a path")
    return url.rstrip("/")


Networks = Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_listed)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BARNCOUNT_", env_ignore_empty=True)

    database_url: SecretStr | None = None
    database_connections: int = Field(8, ge=1)
    redis_url: SecretStr | None = None
    object_store: str | None = None
    encryption_key: SecretStr | None = None
    triton_address: Annotated[list[str], NoDecode, BeforeValidator(_listed)] = []
    triton_seconds: float = Field(20, gt=0)
    triton_gpu: bool = False
    triton_engine: Literal["cuda", "tensorrt", "tensorrt-float16"] = "cuda"
    triton_arena_mb: int = Field(2048, ge=256)
    address: str | None = None
    pigs_address: str | None = None
    chickens_address: str | None = None
    training_address: str | None = None

    host: str = "127.0.0.1"
    port: int = Field(50051, ge=0, le=65535)
    web_port: int | None = Field(None, ge=0, le=65535)
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    plaintext: bool = False
    metrics_port: int | None = Field(None, ge=1, le=65535)
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning"] = "info"

    web_url: Annotated[str, AfterValidator(_origin)] | None = None
    session_idle_hours: float = Field(168, ge=0.1, le=8760)
    session_days: float = Field(30, gt=0, le=365)
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_name: str = "single sign-on"

    mail_url: SecretStr | None = None
    allowed_networks: Networks = []
    denied_networks: Networks = []
    picture_days: float = Field(30, gt=0, le=36_500)
    frame_days: float | None = Field(None, gt=0, le=36_500)
    max_backlog: int = Field(10_000, ge=1)
    pull_buffer_mb: float = Field(256, ge=0)
    lease_seconds: float = Field(30, ge=1, le=3600)
    threads: int = Field(default_factory=cv2.getNumberOfCPUs, ge=1)
    pig_model: str | None = None
    chicken_model: str | None = None
    second_opinions: bool = True

    max_dataset_mb: float = Field(1024, gt=0)
    max_dataset_files: int = Field(50_000, ge=1)
    max_unpacked_mb: float = Field(4096, gt=0)
    max_run_minutes: float = Field(1440, gt=0)
    runner: Literal["celery", "kubernetes"] = "celery"
    training_gpu: bool = False
    kubeconfig: Path | None = None
    job_image: str | None = None
    job_namespace: str | None = None
    job_gpus: int = Field(1, ge=0)
    job_slack_minutes: float = Field(120, ge=0)
    job_overrides: Path | None = None
    jobs_at_once: int = Field(4, ge=1)

    @classmethod
    def read(cls, **overrides: Any) -> Self:
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:  # Its own text would repeat the value.
            fault = error.errors()[0]
            raise SettingsError(f"{_variable(fault['loc'][0])}: {fault['msg']}") from None

    def need(self, name: str) -> str:
        value = getattr(self, name)
        if value is None:
            raise SettingsError(f"set {_variable(name)}")
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    @property
    def own_host(self) -> str:
        """By which this machine reaches what it serves."""
        return "localhost" if self.host in ("0.0.0.0", "::") else self.host

    def address_of(self, service: str) -> str:
        """Where a worker or a Job finds that service."""
        return (
            getattr(self, f"{service}_address") or self.address or self.need(f"{service}_address")
        )

    def job_environment(self) -> dict[str, str]:
        has_gpu = self.training_gpu or (self.runner == "kubernetes" and self.job_gpus > 0)
        flags = {"BARNCOUNT_PLAINTEXT": self.plaintext, "BARNCOUNT_TRAINING_GPU": has_gpu}
        raised = {name: "true" for name, value in flags.items() if value}
        return {"BARNCOUNT_ADDRESS": self.address_of("training"), **raised}

    def tls(self) -> tuple[bytes, bytes] | None:
        """The key and the certificate. Refuses to send API keys over a network in the clear."""
        if self.tls_key or self.tls_certificate:
            key, certificate = (Path(self.need(name)) for name in ("tls_key", "tls_certificate"))
            return key.read_bytes(), certificate.read_bytes()
        if not (self.plaintext or is_loopback(self.host)):
            raise SettingsError(
                f"listening on {self.host} needs BARNCOUNT_TLS_CERTIFICATE and BARNCOUNT_TLS_KEY, "
                "or BARNCOUNT_PLAINTEXT=true inside a mesh that encrypts"
            )
        return None


def _variable(name: object) -> str:
    return f"BARNCOUNT_{str(name).upper()}"
