package main

import "github.com/spf13/cobra"

func (a *app) outputCommand() *cobra.Command { return &cobra.Command{Use: "output"} }
