"""Leave one volcano out: how well does what was learnt elsewhere forecast here?"""
