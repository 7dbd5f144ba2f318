"""The pages."""

from fastapi import APIRouter

api = APIRouter(tags=["Pages"])
