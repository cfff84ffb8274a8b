"""Agents that move through a site, and the datasets rendered along their walks."""

from scanpose.simulation.agents import Agent, Visitor
from scanpose.simulation.recording import simulate
from scanpose.simulation.venue import survey_venue
from scanpose.simulation.visit import plan_visit

__all__ = ["Agent", "Visitor", "plan_visit", "simulate", "survey_venue"]
