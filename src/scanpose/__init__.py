"""scanpose"""
