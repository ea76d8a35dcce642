"""What a fund must live with: its dates, cash flows, costs, limits and objective."""
