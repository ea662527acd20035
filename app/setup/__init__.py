"""The guided page that sets a real rig up."""
