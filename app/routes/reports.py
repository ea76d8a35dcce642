"""A job's report."""

from fastapi import APIRouter

router = APIRouter(prefix="/jobs", tags=["jobs"])
